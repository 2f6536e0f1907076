"""Statistics over animals, and what they allow one to say."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.animal import AnimalResult
from lstmtd_model.specs.comparison import KERNEL, NULLS, PULSES, Estimate, Rank

# A difference in R² counts only above this share of the better null's, and above the floor.
MARGIN, _FLOOR = 0.01, 0.0005
_NULL_TITLES = {PULSES: "Pulses (null)", KERNEL: "Free kernels (null)"}


class Verdict(NamedTuple):
    verdict: Any
    best: list[str]
    summary: str
    ranking: list[Rank]


def estimate(values: Array) -> Estimate | None:
    """By Student's t."""
    from scipy.special import stdtrit

    if len(values := values[np.isfinite(values)]) < 2:
        return None
    mean, half = (
        values.mean(),
        stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5,
    )
    return Estimate(mean=mean, low=mean - half, high=mean + half)


def trusted(animals: list[AnimalResult]) -> list[AnimalResult]:
    return [animal for animal in animals if not animal.responses.problem]


def judge(animals: list[AnimalResult], titles: Mapping[str, str]) -> Verdict:
    if not (ranked := trusted(animals)):
        problems = sorted({str(animal.responses.problem) for animal in animals})
        which = "The trace looks" if len(animals) == 1 else "Every animal's trace looks"
        return Verdict(
            problems[0], [], f"{which} {' or '.join(problems)}, so no model is ranked.", []
        )

    ranking = _rank(ranked, {**titles, **_NULL_TITLES})
    nulls = {
        rank.model: rank.r_squared for rank in ranking if rank.model in NULLS and rank.r_squared
    }
    margin = max(_FLOOR, *(MARGIN * score.mean for score in nulls.values()), 0)

    def counts(difference: Estimate | None) -> bool:
        return bool(difference and difference.low > 0 and difference.mean > margin)

    models = [rank for rank in ranking if rank.model not in NULLS and rank.r_squared]
    adding = [rank for rank in models if counts(rank.beyond_kernel)]

    def in_most(score: str, rank: Rank) -> bool:
        """Whether it counts within most animals, over their own trials."""
        own = [np.array(animal.by_trial[score].get(rank.model, [])) for animal in ranked]
        return 2 * sum(counts(estimate(values)) for values in own) > len(ranked)

    verdict, best = "null", []
    if not any(counts(rank.r_squared) or in_most("r_squared", rank) for rank in ranking):
        verdict = "no response"
        text = "Nothing explains the trace reliably, not even the times of the events."
    elif not adding and (hinted := [r.title for r in models if in_most("beyond_kernel", r)]):
        verdict = "undecided"
        text = (
            f"{_listing(hinted)} added to the nulls within most animals. But the animals are too "
            "few, or too unlike, for any model to be favoured."
        )
    elif not adding:
        text = "No model reliably adds to the nulls, so the data favour none of them."
        if shaped := [rank.title for rank in models if counts(rank.beyond_pulses)]:
            text += (
                f" {_listing(shaped)} added to the pulses, but not reliably once each event "
                "had a free kernel."
            )
    else:
        # The leader in R² is no winner unless it also goes beyond the nulls.
        close = [rank for rank in models if not counts(rank.behind_best)]
        close += [] if any(rank in adding for rank in close) else adding
        best, names = [rank.model for rank in close], _listing([rank.title for rank in close])
        verdict = "winner" if len(close) == 1 else "tie"
        text = f"{names} fits best." if len(close) == 1 else f"{names} cannot be told apart."
        gains = [(rank.title, rank.beyond_kernel) for rank in adding]
        added = [f"{title} {e.mean:.3f} ({e.low:.3f} to {e.high:.3f})" for title, e in gains if e]
        text += f" The R² added beyond both nulls is: {'; '.join(added)}."
        if ahead := [rank.title for rank in ranking[: ranking.index(models[0])]]:
            text += f" But {_listing(ahead)} had a higher R², so every model misses something."
    if len(ranked) == 1:
        text += " This is one animal: the intervals are over its trials, and say nothing of others."
    if left_out := [a.responses for a in animals if a.responses.problem]:
        text += f" Not ranked: {_listing([f'{a.animal} ({a.problem})' for a in left_out])}."
    return Verdict(verdict, best, text, ranking)


def similarity(animals: list[AnimalResult]) -> dict[str, dict[str, float | None]]:
    names = list(dict.fromkeys(name for animal in animals for name in animal.similarity))

    def mean(a: str, b: str) -> float | None:
        known = [r for animal in animals if (r := animal.similarity.get(a, {}).get(b)) is not None]
        return sum(known) / len(known) if known else None

    return {a: {b: mean(a, b) for b in names} for a in names}


def _rank(animals: list[AnimalResult], titles: Mapping[str, str]) -> list[Rank]:
    def units(score: str, model: str) -> Array:
        """A value for each animal, or for each trial of the only one."""
        own = [animal.by_trial[score].get(model) or [np.nan] for animal in animals]
        return np.array(own[0] if len(own) == 1 else [np.mean(values) for values in own])

    ranking = []
    for model, title in titles.items():
        fits = [fit for animal in animals for fit in animal.fits if fit.model == model]
        scores: dict[str, Any] = {
            score: estimate(units(score, model)) for score in animals[0].by_trial
        }
        learned = [fit.learned for fit in fits if fit.learned is not None]
        ranking.append(
            Rank(
                model=model, title=title, n=np.isfinite(units("r_squared", model)).sum(), **scores,
                learned=sum(learned) if learned else None,
                note=" ".join(dict.fromkeys(fit.note for fit in fits if fit.note)),
            )
        )  # fmt: skip
    # A mean over some of the animals is not comparable, so such a model cannot lead.
    ranking.sort(key=lambda rank: (-rank.n, -rank.r_squared.mean if rank.r_squared else 0))
    models = [rank for rank in ranking if rank.model not in NULLS and rank.r_squared]
    for rank in models[1:]:
        rank.behind_best = estimate(
            units("r_squared", models[0].model) - units("r_squared", rank.model)
        )
    return ranking


def _listing(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
