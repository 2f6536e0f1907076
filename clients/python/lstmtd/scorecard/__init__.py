"""Scores models against findings on dopamine. docs/scorecard.md shows how to add a finding.

with lstmtd.local() as lab:
    card = scorecard.score(lab, models=["csc"], findings=scorecard.load(["5"]))
"""

from lstmtd.checks import Check, above, below, between, median
from lstmtd.scorecard.catalogue import Finding, Plot, Result, finding, load
from lstmtd.scorecard.group import Group, in_bins, slopes
from lstmtd.scorecard.scoring import Card, score

__all__ = [
    "Card",
    "Check",
    "Finding",
    "Group",
    "Plot",
    "Result",
    "above",
    "below",
    "between",
    "finding",
    "in_bins",
    "load",
    "median",
    "score",
    "slopes",
]
