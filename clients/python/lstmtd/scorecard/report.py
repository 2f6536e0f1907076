"""A scorecard as one self-contained page, and as JSON."""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lstmtd.scorecard.catalogue import LEFT_OUT, STANDINGS, Plot
from lstmtd.scorecard.scoring import Card, Cell
from lstmtd_model.statistics import quartiles
from lstmtd_model.versions import RELEASE
from lstmtd_results.figures.style import FAINT, Sheet, draw_line, styled
from lstmtd_results.reports import embedded, render

_TUNING = {
    "value_lstm": "Its defaults were chosen on one cue, with reward 1 to 10 s later at odds of "
    "0.25 to 1, and checked on two sizes. Findings 1, 2, 5, 6, 7 and 8 resemble those designs."
}


def write_report(card: Card, folder: Path) -> Path:
    results: dict[str, object] = {
        "version": RELEASE,
        "seed": card.seed,
        "networks": card.networks,
        "verdicts": card.verdicts,
        "models": {
            model.name: {
                "title": model.title,
                "version": model.version,
                **dict(zip(("passed", "applicable"), card.total(model.name), strict=True)),
                "tuning": _TUNING.get(model.name),
                "cells": {f.key: _describe(card.cells[model.name, f.key]) for f in card.findings},
            }
            for model in card.models
        },
        "findings": {
            item.key: {
                "title": item.title,
                "contested": item.contested,
                "source": item.source,
                "facts": dict(item.facts),
                "method": item.method,
                "design": item.design.name,
                "spec": item.design.read_text(encoding="utf-8-sig"),
            }
            for item in card.findings
        },
        "left_out": LEFT_OUT,
    }
    (folder / "scorecard.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    images = {key: embedded(draw(c.result.plot), 90) for key, c in card.cells.items() if c.result}
    starred = any(cell.only_unlearned for cell in card.cells.values())
    page = render(
        "scorecard", results | {"images": images, "standings": STANDINGS, "starred": starred}
    )
    (folder / "scorecard.html").write_text(page, encoding="utf-8")
    return folder / "scorecard.html"


def _describe(cell: Cell) -> dict[str, object]:
    return {
        "verdict": cell.verdict,
        "only_unlearned": cell.only_unlearned,
        "reason": cell.reason or None,
        "note": cell.note or None,
        "checks": [check.to_dict() for check in cell.result.checks] if cell.result else [],
        "experiments": cell.experiments,
    }


@styled
def draw(plot: Plot) -> Figure:
    sheet, x = Sheet({}), np.asarray(plot.x)
    ((ax,),) = sheet.grid(1, 1, 4, 2.1)
    colour_of, named = sheet.colours(plot.lines), x.dtype.kind == "U"
    ax.axhline(0, color=FAINT, lw=0.8)
    for number, (label, values) in enumerate(plot.lines.items()):
        lower, middle, upper = quartiles(np.asarray(values, float).T)
        if named:
            places = np.arange(len(x)) + 0.15 * (number - (len(plot.lines) - 1) / 2)
            spread = middle - lower, upper - middle
            ax.errorbar(places, middle, spread, fmt="o", color=colour_of[label])
        else:
            ax.fill_between(x, lower, upper, color=colour_of[label], alpha=0.18, lw=0)
            draw_line(ax, x, middle, color=colour_of[label], marker="o" if len(x) < 10 else "")
    if named:
        ax.set_xticks(range(len(x)), x.tolist(), fontsize="small")
        ax.set_xlim(-0.5, len(x) - 0.5)
    elif plot.log_x:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter("")
        ax.xaxis.set_major_formatter("{x:g}")
    if not named and len(x) < 6:
        ax.set_xticks(x)
    # Noise about 0 must not be magnified into an effect.
    ax.set_ylim(min(ax.get_ylim()[0], -0.05), max(ax.get_ylim()[1], 0.2))
    ax.set(xlabel=plot.x_label, ylabel=plot.y_label)
    sheet.legend(colour_of)
    return sheet.finish()
