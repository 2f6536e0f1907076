"""Models against recorded dopamine. Each animal's signal is in units of its own SD."""

from collections import Counter
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lstmtd_model.specs.comparison import KERNEL, NULLS, AnimalResponses, Outcome
from lstmtd_results import comparison_tables
from lstmtd_results.figures.options import Look
from lstmtd_results.figures.style import FAINT, INK, Sheet, styled

_MOST_TYPES, _MOST_ANIMALS, _POINTS = 4, 16, 40
_SCORES = {
    "r_squared": "Held-out R²",
    "beyond_pulses": "Added to the pulses",
    "beyond_kernel": "Added to both nulls",
}


@styled
def draw_ranking(outcome: Outcome, **look: Unpack[Look]) -> Figure:
    if not outcome.ranking:
        raise ValueError(outcome.summary)
    sheet, ranks = Sheet(look), outcome.ranking
    (colour,) = sheet.colours(["models"]).values()
    (axes,) = sheet.grid(1, 3, 3.2, 0.32 * len(ranks), sharey=True)
    for ax, (score, title) in zip(axes, _SCORES.items(), strict=True):
        ax.axvline(0, color=FAINT, lw=0.8)
        for row, rank in enumerate(ranks):
            own = [
                getattr(fit, score)
                for fit in outcome.fits
                if fit.model == rank.model and not fit.problem
            ]
            ax.plot(np.array(own, float), [row + 0.22] * len(own), "|", color="#8c8c8c", ms=5)
            if found := getattr(rank, score):
                spread = [[found.mean - found.low], [found.high - found.mean]]
                ax.errorbar(
                    found.mean,
                    row,
                    xerr=spread,
                    fmt="o",
                    color=INK if rank.model in NULLS else colour,
                )
        ax.set_xlabel(title)
        ax.xaxis.set_major_locator(MaxNLocator(4))
    axes[0].set_yticks(range(len(ranks)), [rank.title for rank in ranks])
    axes[0].set_ylim(len(ranks) - 0.4, -0.6)
    return sheet.finish(
        f"Means, with 95% intervals over {outcome.over}. Each grey tick is an animal."
    )


@styled
def draw_courses(outcome: Outcome, animals: list[AnimalResponses], **look: Unpack[Look]) -> Figure:
    """A row for each model, and a column for each of the commonest types of trial."""
    sheet, (shown, titles, types) = Sheet(look), _contents(outcome, animals)
    table = pd.concat([_scaled(comparison_tables.courses(a), a) for a in shown])
    (colour,) = sheet.colours(["predicted"]).values()
    axes = sheet.grid(
        len(titles), len(types), 8 / max(2, len(types)), 1.25, sharex=True, sharey=True
    )
    for row, (model, title) in zip(axes, titles.items(), strict=True):
        for ax, name in zip(row, types, strict=True):
            own = table[(table["trial_type"] == name) & table[model].notna()]
            _draw_pair(ax, own, "time_s", model, colour)
            ax.set_title(name if row[0] is axes[0, 0] else "")
        row[0].set_ylabel(title, fontsize="small")
    for ax in axes[-1]:
        ax.set_xlabel("Time in the trial (s)")
    sheet.legend({"measured": INK, "predicted": colour})
    return sheet.finish(_caption(shown))


@styled
def draw_learning(outcome: Outcome, animals: list[AnimalResponses], **look: Unpack[Look]) -> Figure:
    """The responses at the cue and at the reward, as the days go by."""
    sheet, (shown, titles, types) = Sheet(look), _contents(outcome, animals)
    table = pd.concat([_placed(_scaled(comparison_tables.trials(a), a), a) for a in shown])
    days = max(len(animal.days) for animal in shown)
    bins = max(1, min(_POINTS // days, len(table) // (2 * len(shown) * days * 5)))
    table["x"] = (table["x"] * bins // 1 + 0.5) / bins
    colour_of = sheet.colours(types)
    axes = sheet.grid(len(titles), 2, 4, 1.25, sharex=True, sharey=True)
    for row, (model, title) in zip(axes, titles.items(), strict=True):
        for ax, at in zip(row, ("cue", "reward"), strict=True):
            ax.axhline(0, color=FAINT, lw=0.8)
            ax.vlines(range(1, days), 0, 1, transform=ax.get_xaxis_transform(), color=FAINT, lw=0.5)
            for name, colour in colour_of.items():
                own = table[
                    (table["trial_type"] == name) & (table["at"] == at) & table[model].notna()
                ]
                means = own.groupby(["x", "animal"])[["measured", model]].mean().groupby("x").mean()
                ax.plot(means["measured"], "o", color=colour, ms=3, alpha=0.6, mew=0)
                ax.plot(means[model], color=colour, lw=1.3, marker="_" if len(means) < 2 else "")
        row[0].set_ylabel(title, fontsize="small")
    axes[0, 0].set_title("After the cue")
    axes[0, 1].set_title("After the reward, or when it was due")
    for ax in axes[-1]:
        ax.set(xlabel="Day" if days > 1 else "Share of the day's trials", xlim=(0, days))
        if days > 1:
            longest = max((animal.days for animal in shown), key=len)
            alike = all(animal.days == longest[: len(animal.days)] for animal in shown)
            ticks = range(0, days, 1 + days // 8)
            names = [longest[k] if alike else f"no. {k + 1}" for k in ticks]
            ax.set_xticks(np.add(ticks, 0.5), names, fontsize="small")
    sheet.legend(colour_of)
    return sheet.finish(
        f"Dots are measured, and lines are predicted. {_caption(shown, band=False)}"
    )


@styled
def draw_animals(outcome: Outcome, animals: list[AnimalResponses], **look: Unpack[Look]) -> Figure:
    """Each animal's commonest type of trial, with the model that fits best over all of them."""
    sheet, (_, titles, _) = Sheet(look), _contents(outcome, animals)
    model = next((name for name in titles if name not in NULLS), next(iter(titles)))
    shown, (colour,) = (
        [a for a in animals if a.courses][:_MOST_ANIMALS],
        sheet.colours([model]).values(),
    )
    columns = min(4, len(shown))
    axes = sheet.grid(-(-len(shown) // columns), columns, 2.4, 1.7, sharey=True).ravel()
    for ax, animal in zip(axes, shown, strict=False):
        ((name, _),) = Counter(animal.trials.trial_type).most_common(1)
        table = _scaled(comparison_tables.courses(animal), animal)
        _draw_pair(ax, table[table["trial_type"] == name], "time_s", model, colour)
        ax.set_title(
            f"{animal.animal}{f' ({animal.problem})' if animal.problem else ''}\n{name}",
            size="small",
        )
    for ax in axes[len(shown) :]:
        ax.set_visible(False)
    sheet.legend({"measured": INK, titles[model]: colour})
    some = f" These are the first {len(shown)} animals." if len(animals) > _MOST_ANIMALS else ""
    return sheet.finish(
        f"Seconds into the trial, against the signal in SDs of that animal's trace.{some}"
    )


def _contents(
    outcome: Outcome, animals: list[AnimalResponses]
) -> tuple[list[AnimalResponses], dict[str, str], list[str]]:
    """The animals, the models with their titles, and the types of trial."""
    sampled = [animal for animal in animals if animal.courses]
    if not (shown := [animal for animal in sampled if not animal.problem] or sampled):
        raise ValueError("No trace has samples within the trials.")
    scored = {name for animal in shown for name in animal.trials.at_cue} - {"measured", KERNEL}
    titles = {rank.model: rank.title for rank in outcome.ranking if rank.model in scored}
    counts = Counter(name for animal in shown for name in animal.trials.trial_type)
    types = sorted(name for name, _ in counts.most_common(_MOST_TYPES))
    return shown, titles or {NULLS[0]: "Pulses (null)"}, types


def _scaled(table: pd.DataFrame, animal: AnimalResponses) -> pd.DataFrame:
    return table.assign(**{name: table[name] / (animal.sd or 1) for name in animal.trials.at_cue})


def _placed(table: pd.DataFrame, animal: AnimalResponses) -> pd.DataFrame:
    """`x` counts the animal's days, and the share of each day's trials that have gone by."""
    within = (table["trial"] - 1) / table.groupby("day")["trial"].transform("max")
    return table.assign(x=table["day"].map({day: k for k, day in enumerate(animal.days)}) + within)


def _draw_pair(ax: Axes, table: pd.DataFrame, x: str, model: str, colour: object) -> None:
    groups = table.groupby(x)
    measured, error = groups["measured"].mean(), groups["measured"].sem().fillna(0)
    ax.axhline(0, color=FAINT, lw=0.8)
    ax.fill_between(measured.index, measured - error, measured + error, color=FAINT, lw=0)
    ax.plot(measured, color=INK, lw=1.1)
    if model in table:
        ax.plot(groups[model].mean(), color=colour, lw=1.4)


def _caption(animals: list[AnimalResponses], band: bool = True) -> str:
    who = (
        f"Means over those of the {len(animals)} animals that have such trials"
        if len(animals) > 1
        else f"Means for {animals[0].animal}"
    )
    error = ", with the standard error in grey" if band and len(animals) > 1 else ""
    scale = "in SDs of the trace, above each day's mean"
    return f"{who}{error}, {scale}. Predictions are of held-out trials."
