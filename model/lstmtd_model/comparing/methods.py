"""A comparison, as a paragraph for a paper's methods."""

from collections.abc import Mapping

from lstmtd_model.comparing import sensors
from lstmtd_model.comparing.animal import AnimalResult
from lstmtd_model.comparing.days import AFTER_S, BEFORE_S, FOLDS
from lstmtd_model.comparing.learners import EARLIER_TRIALS, Given, Learner
from lstmtd_model.comparing.verdict import MARGIN, trusted
from lstmtd_model.specs.comparison import ComparisonSpec
from lstmtd_model.versions import RELEASE


def describe(
    spec: ComparisonSpec,
    step_s: float,
    models: Mapping[str, Learner | Given],
    animals: list[AnimalResult],
) -> str:
    """`models` are by their titles, as they were for the first animal that they suited."""
    ranked, learners = trusted(animals), {k: m for k, m in models.items() if isinstance(m, Learner)}
    days = sum(len(set(animal.responses.trials.day)) for animal in ranked)
    trials = sum(animal.fits[0].trials for animal in ranked)
    sentences = [
        f"Models were compared with lstmtd {RELEASE} on {_counted(len(ranked), 'animal')}, with "
        f"{_counted(days, 'recorded day')} and {_counted(trials, 'trial')} in all."
    ]
    if len(ranked) < len(animals):
        sentences.append(
            f"A further {len(animals) - len(ranked)} had traces that mostly looked inverted or "
            "misaligned, and were left out."
        )
    if learners:
        start = (
            "It was naive on the first day."
            if spec.naive
            else f"Before the first day it had a fitted number of trials, at most "
            f"{EARLIER_TRIALS[-1]:,}, replayed from the first day that had cued rewards."
        )
        sentences += [
            f"Each model met each animal's own events, in steps of {step_s:g} s, and went on "
            f"learning throughout, with its weights carried from day to day. {start}",
            f"The candidates were: {'; '.join(_grid(k, m) for k, m in learners.items())}. "
            "Candidates that follow from the design are given for the first animal. Other "
            "parameters had their defaults.",
        ]
    if given := models.keys() - learners.keys():
        sentences.append(f"The predictions of {', '.join(sorted(given))} were made beforehand.")
    decays = sensors.TIME_CONSTANTS_S
    decay = (
        f"{spec.sensor_decay_s:g} s" if spec.sensor_decay_s else f"{decays[1]} to {decays[-1]} s"
    )
    sentences += [
        f"Dopamine passed through a sensor with a lag ({sensors.LAGS_S[0]} to "
        f"{sensors.LAGS_S[1]} s), an exponential rise ({decays[0]} to {sensors.LONGEST_RISE_S} s) "
        f"and decay ({decay}), and a gain of 0 or more, with an offset for each day.",
        "One null had a pulse for each kind of event, with a free gain each and a sensor of its "
        f"own. The other had a free, piecewise linear kernel for each, until {AFTER_S:g} s after "
        "the reward's time.",
        f"Trials, each from {BEFORE_S:g} s before its first event until the next, were dealt by "
        f"type into {FOLDS} folds. For each animal and fold, every parameter was chosen by least "
        "squares on the other folds, and R² pools the held-out errors.",
        "What a model adds is the rise in that R² when its regressor joins those of the nulls.",
        f"Intervals are 95% t intervals over {'animals' if len(ranked) > 1 else 'trials'}, "
        "uncorrected for the number of models. A difference counted if its interval lay above 0 "
        f"and it was over {MARGIN:.0%} of the better null's R².",
    ]
    return " ".join(sentences)


def _grid(title: str, learner: Learner) -> str:
    values = {name: {s[name] for s in learner.settings} for name in learner.settings[0]}
    listed = [
        f"{name} = {', '.join(f'{v:.4g}' if isinstance(v, float) else str(v) for v in sorted(own))}"
        for name, own in values.items()
    ]
    networks = learner.weights.shape[1]
    mean = f" (the mean of {networks} networks)" if networks > 1 else ""
    return f"for {title}{mean}, {' and '.join(listed) or 'none'}"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
