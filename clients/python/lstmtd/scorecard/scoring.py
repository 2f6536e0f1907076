"""Trains each model on each finding's design, and judges what it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from lstmtd import specs
from lstmtd.checks import Check, at_least, proportion
from lstmtd.errors import InvalidInput
from lstmtd.lab import Lab
from lstmtd.progress import progress_bar
from lstmtd.run import Run
from lstmtd.scorecard.catalogue import Finding, Result, load
from lstmtd.scorecard.group import Group
from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.specs.model import Model
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.naming import noted
from lstmtd_results.schemas import ModelEntry

Verdict = Literal["pass", "fail", "not applicable"]
_LEARNED = "Share that learned, by its own test"
_LEAST_NETWORKS = 8  # below which a bootstrap interval means little


class Cell(NamedTuple):
    """One model on one finding."""

    result: Result | None = None
    reason: str = ""  # why it does not apply, where there is no result
    experiments: tuple[str, ...] = ()
    note: str = ""  # the model's own, with its key parameters

    @property
    def verdict(self) -> Verdict:
        if not self.result:
            return "not applicable"
        ruled = [check for check in self.result.checks if check.rule]
        return "pass" if all(check.passed for check in ruled) else "fail"

    @property
    def only_unlearned(self) -> bool:
        """Whether its dopamine meets the rule, so that it fails only for not having learned."""
        checks = self.result.checks if self.result else []
        return [check.statistic for check in checks if check.passed is False] == [_LEARNED]


@dataclass
class Card:
    models: list[ModelEntry]
    findings: list[Finding]
    networks: int
    seed: int
    cells: dict[tuple[str, str], Cell]  # by the model's name and the finding's key

    @property
    def verdicts(self) -> dict[str, dict[str, Verdict]]:
        return {
            model.name: {f.key: self.cells[model.name, f.key].verdict for f in self.findings}
            for model in self.models
        }

    def total(self, model: str) -> tuple[int, int]:
        """How many settled findings it passes, and how many apply to it."""
        settled = [self.cells[model, f.key].verdict for f in self.findings if not f.contested]
        return settled.count("pass"), len(settled) - settled.count("not applicable")


class _Training(NamedTuple):
    runs: list[Run]
    design: specs.SpecFile


def score(
    lab: Lab,
    models: Sequence[str] = (),
    findings: Sequence[Finding] = (),
    *,
    networks: int = 16,
    seed: int = 0,
    progress: bool = True,
) -> Card:
    """By default, all the server's models on all the built-in findings.

    What was trained before is used again, so a scorecard that was cut off goes on from there.
    """
    known = {entry.name: entry for entry in lab.models()}
    for name in set(models) - known.keys():
        raise InputError("model", f"unknown kind {name!r}; {nearest(name, known)}")
    if networks < _LEAST_NETWORKS:
        raise InputError("networks", f"a confidence interval needs at least {_LEAST_NETWORKS}")
    chosen = [known[name] for name in dict.fromkeys(models or known)]
    card = Card(chosen, list(findings or load()), networks, seed, {})
    designs = {item.design: specs.load(item.design) for item in card.findings}

    def submit(model: ModelEntry) -> dict[Path, _Training | str]:
        needed = dict.fromkeys(f.design for f in card.findings if f.needs not in model.lacks)
        return {path: _submit(lab, designs[path], model.name, card) for path in needed}

    with progress_bar("Scorecard", progress) as show:
        following = submit(chosen[0])
        for number, model in enumerate(chosen, 1):
            # The next model trains while this one is judged.
            own, following = following, submit(chosen[number]) if number < len(chosen) else {}
            for item in card.findings:
                lacking = item.needs in model.lacks
                training = f"It has no value for {item.needs}." if lacking else own[item.design]
                card.cells[model.name, item.key] = (
                    Cell(reason=training) if isinstance(training, str) else _judge(item, training)
                )
                show(len(card.cells) / len(chosen) / len(card.findings))
    return card


def _submit(lab: Lab, design: specs.SpecFile, kind: str, card: Card) -> _Training | str:
    """With the model's defaults, whatever the file says. Or else why the model refuses it."""
    chain = design.chain.model_copy(deep=True)
    for phase in chain, *chain.then:
        phase.sweep = {k: v for k, v in phase.sweep.items() if not k.startswith("model.")}
        phase.model, phase.networks, phase.seed = Model(kind=kind), card.networks, card.seed
        phase.record = phase.record.model_copy(update={"networks": card.networks, "trials": 0})
        phase.tags = phase.tags | {"scorecard": kind}
    try:
        phases = lab.submit_chain(chain, reuse=True)
    except InvalidInput as error:
        refusal = error.problem.errors[0]
        if not (refusal.field.endswith(".size") and refusal.message.startswith("the model")):
            raise
        return f"T{refusal.message[1:]}."
    return _Training([run for runs in phases for run in runs], design)


def _judge(finding: Finding, training: _Training) -> Cell:
    runs, probe = [run.wait(progress=False) for run in training.runs], training.design.probe
    conditions = [item for run in runs for item in run.info.conditions]
    groups = [Group(run, item.index, probe) for run in runs for item in run.info.conditions]
    with blamed_on(Path(finding.judge.__code__.co_filename)), np.errstate(all="ignore"):
        checks, plot = finding.judge(groups)
        if not any(check.rule for check in checks):
            raise ValueError(f"finding {finding.key!r} has no check with a rule, so all would pass")

    # A design that sets its own length of training is about learning, and may end before that has.
    lengths = (phase.training for phase in training.design.chain.phases())
    tested = [
        c
        for c, group in zip(conditions, groups, strict=True)
        if group.was_read and c.learned is not None
    ]
    if tested and not any(item.trials or item.blocks for item in lengths):
        worst = min(tested, key=lambda condition: condition.learned or 0)
        share = proportion(worst.learned or 0, worst.networks)
        group = "worst group" if len(tested) > 1 else ""
        checks = [
            *checks,
            Check(_LEARNED, group, share, at_least(0.5)),
        ]
    details = (group.run.condition(group.condition) for group in groups if group.was_read)
    note = noted(item.model.note(item.spec.model) for item in details)
    if any(check.rule and not check.estimate.n for check in checks):
        note += (
            " The model has no value for a statistic. If it never could, give the finding `needs`."
        )
    experiments = tuple(run.id for run in runs)
    return Cell(Result(checks, plot), "", experiments, note.strip())
