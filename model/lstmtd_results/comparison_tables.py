"""A comparison's results as tables."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from lstmtd_model.specs.comparison import AnimalResponses, Estimate, Outcome, Rank

NAMES = ("fits", "ranking", "similarity", "courses", "trials")
SCORES = ("r_squared", "beyond_pulses", "beyond_kernel", "behind_best")


def table(
    name: str, outcome: Outcome, responses: Callable[[], list[AnimalResponses]]
) -> pd.DataFrame:
    if name in ("courses", "trials"):
        return pd.concat(
            map(courses if name == "courses" else trials, responses()), ignore_index=True
        )
    return {"fits": fits, "ranking": ranking, "similarity": similarity}[name](outcome)


def fits(outcome: Outcome) -> pd.DataFrame:
    """A row for each animal and model, with a column for each fitted parameter."""
    own = pd.DataFrame([fit.model_dump(exclude={"parameters"}) for fit in outcome.fits])
    own = own.astype({"r_squared": float, "earlier_trials": "Int64"}).assign(step_s=outcome.step_s)
    fitted = pd.DataFrame([fit.parameters for fit in outcome.fits])
    return own.join(fitted.rename(columns={name: f"{name}_fitted" for name in own.columns}))


def ranking(outcome: Outcome) -> pd.DataFrame:
    def row(rank: Rank | None) -> dict[str, Any]:
        cells = {name: getattr(rank, name, None) for name in ("model", "n")}
        for score in SCORES:
            estimate: Estimate | None = getattr(rank, score, None)
            for part, suffix in ("mean", ""), ("low", "_low"), ("high", "_high"):
                cells[score + suffix] = getattr(estimate, part, float("nan"))
        return cells | {name: getattr(rank, name, None) for name in ("learned", "note")}

    rows = pd.DataFrame(map(row, outcome.ranking), columns=list(row(None)))
    return rows.astype({"learned": "Int64"}).assign(over=outcome.over, verdict=outcome.verdict)


def similarity(outcome: Outcome) -> pd.DataFrame:
    return pd.DataFrame(outcome.similarity, dtype=float).rename_axis("model").reset_index()


def courses(animal: AnimalResponses) -> pd.DataFrame:
    """The mean trial of each type."""
    parts = [
        pd.DataFrame({"animal": animal.animal, "trial_type": name, "time_s": animal.time_s}).join(
            pd.DataFrame(lines, dtype=float)
        )
        for name, lines in animal.courses.items()
    ]
    return pd.concat(parts) if parts else pd.DataFrame(columns=["animal", "trial_type", "time_s"])


def trials(animal: AnimalResponses) -> pd.DataFrame:
    """A row for each trial's cue, and one for its reward or for when that was due."""
    own = animal.trials
    about = pd.DataFrame(
        {"animal": animal.animal, **own.model_dump(exclude={"at_cue", "at_reward"})}
    )
    parts = [
        about.assign(at=at).join(pd.DataFrame(values, dtype=float))
        for at, values in (("cue", own.at_cue), ("reward", own.at_reward))
    ]
    return pd.concat(parts).sort_index(kind="stable").dropna(subset="measured")
