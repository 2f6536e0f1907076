"""One animal's comparison. It goes through the days three times: to choose, to fit and to score.

Only one day is held at a time, and all heavy work goes through `run`, which may send it elsewhere.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel

from lstmtd_model.arrays import Array
from lstmtd_model.comparing import alignment, scoring
from lstmtd_model.comparing.days import FOLDS, Day, Schedule
from lstmtd_model.comparing.learners import Given, Learner, earlier_amounts
from lstmtd_model.comparing.scoring import Regressions, Scored, Source
from lstmtd_model.comparing.sensors import Choice, Sums, pairwise
from lstmtd_model.measures.stepping import cued_lags
from lstmtd_model.specs.comparison import (
    KERNEL,
    NULLS,
    PULSES,
    AnimalFit,
    AnimalResponses,
    ComparisonSpec,
    Problem,
    TrialResponses,
)
from lstmtd_model.specs.events import Events

LEARNED = 0.15  # of a full reward: the least mean response to a cue
Result = TypeVar("Result")
Samples = tuple[Array, Array]
Model = Learner | Given


class Run(Protocol):
    def __call__(
        self, kind: str | None, function: Callable[..., Result], *arguments: Any
    ) -> Result:
        """`function(*arguments)`, in a process that has this kind of model."""


class Loader(NamedTuple):
    day: str
    events: Callable[[], Events]
    samples: Callable[[], Samples] | None


class Chosen(NamedTuple):
    model: Model  # before the first day, with only the chosen candidates
    choices: list[Choice]


class AnimalResult(BaseModel):
    fits: list[AnimalFit]
    responses: AnimalResponses
    # By AnimalFit's field and by model: a value for each trial, whose mean is the animal's.
    by_trial: dict[str, dict[str, list[float]]]
    similarity: dict[str, dict[str, float | None]]
    notes: list[str]


@dataclass
class Animal:
    name: str
    loaders: list[Loader]
    schedule: Schedule
    spec: ComparisonSpec
    run: Run

    def __post_init__(self) -> None:
        self.problem: Problem | None = None
        self.notes: list[str] = []
        self._doubted: set[int] = set()

    def days(self) -> Iterator[Day]:
        return map(self._day, range(len(self.loaders)))

    def check_traces(self) -> None:
        """A doubtful day is not scored. If most are, the animal is scored but not ranked."""
        doubts, traced, rewarded = {}, 0, 0
        for number, loader in enumerate(self.loaders):
            events = loader.events()
            if not events.rewards:
                self.notes.append(
                    f"{self.name}, day {loader.day}: there is no reward, as in extinction."
                )
            if loader.samples and not self.spec.trust_traces:
                day, traced = (
                    self.schedule.day(events, number, *(samples := loader.samples())),
                    traced + 1,
                )
                rewarded += bool(events.rewards)
                if found := self.run(None, alignment.doubt, day, *samples):
                    doubts[number] = found
        # Only a day with rewards can show that a trace is inverted.
        inverted = sum(problem == "inverted" for problem, _ in doubts.values())
        if 2 * len(doubts) > traced or 2 * inverted > rewarded:
            self.problem = next(iter(doubts.values())).problem
        else:
            self._doubted = set(doubts)
        left_out = "The animal is not ranked." if self.problem else "That day is not scored."
        for number, (problem, reason) in doubts.items():
            self.notes.append(
                f"{self.name}, day {self.loaders[number].day}: the trace looks {problem}, since "
                f"{reason}. {left_out}"
            )

    def choose(self, model: Model) -> Chosen | None:
        """None if every candidate diverged."""
        kind = _kind(model)
        if isinstance(model, Learner) and not self.spec.naive:
            first = next(k for k, item in enumerate(self.loaders) if cued_lags(item.events()))
            stimuli, stages = self._day(first).stimuli, [model]
            for trials in earlier_amounts(stimuli)[1:]:
                stages.append(self.run(kind, Learner.rehearse, stages[-1], stimuli, trials))
            model = Learner.joined(stages)
        now, sums = model, self._no_sums(len(model))
        for day in self.days():
            now, sums = self.run(kind, _search, now, sums, day)
        if not now.is_sound.any():
            return None
        choices = self.run(None, Sums.choose, sums, now.is_sound)
        used = sorted({choice.candidate for choice in choices})
        return Chosen(
            model.only(used), [c._replace(candidate=used.index(c.candidate)) for c in choices]
        )

    def score(self, chosen: Mapping[str, Chosen], refused: Mapping[str, str]) -> AnimalResult:
        """`refused` says of each other model why it has no score."""
        kinds = len(self.schedule.kinds)
        sums = self._no_sums(kinds * (kinds + 1) // 2)
        for day in self.days():
            sums = self.run(None, _search_pulses, sums, day)
        sensors = [choice.sensor for choice in self.run(None, Sums.choose_for_pulses, sums, kinds)]

        regressions, responses = Regressions.none(self.schedule, sensors, len(chosen)), []
        for day, sources in self._relive(chosen):
            regressions = self.run(None, Regressions.add, regressions, day, sources)
            responses.append([_cue_response(day, self.schedule, source) for source in sources])
        solved, means = self.run(None, Regressions.solve, regressions), regressions.means
        regressions.products, regressions.means, days, types = np.empty(0), [], [], []
        for (day, sources), own in zip(self._relive(chosen), means, strict=True):
            days.append(
                self.run(None, scoring.score, regressions, solved, own, day, sources, self.schedule)
            )
            starts_s = day.stimuli.times_s[day.stimuli.starts]
            types.append([(k + 1, day.types[k], starts_s[k]) for k in days[-1].trials.tolist()])

        by_trial = _by_trial(days, list(chosen))
        fits = [self._fit(name, by_trial, days) for name in (*NULLS, *chosen, *refused)]
        fits[0].lag_s, fits[0].rise_s, fits[0].decay_s = sensors[-1]
        for place, (fit, (model, choices)) in enumerate(
            zip(fits[2:], chosen.values(), strict=False)
        ):
            candidate, (fit.lag_s, fit.rise_s, fit.decay_s) = choices[-1]
            fit.gain = float(solved[-1, place - len(chosen) - 1, 3 + place])
            fit.learned = bool(max(own[place] for own in responses) >= LEARNED)
            if isinstance(model, Learner):
                fit.parameters = model.settings[candidate]
                fit.earlier_trials = int(model.earlier_trials[candidate])
        for fit in fits:
            fit.note = refused.get(fit.model, "")
        return AnimalResult(
            fits=fits,
            responses=self._responses(days, types, ["measured", *NULLS, *chosen]),
            by_trial=by_trial,
            similarity=_correlations(
                np.sum([day.alike for day in days], axis=0), [*NULLS, *chosen]
            ),
            notes=self.notes,
        )

    def _no_sums(self, candidates: int) -> Sums:
        times_s, _ = next(loader.samples() for loader in self.loaders if loader.samples)
        waits_s = np.diff(times_s)
        usual = abs(waits_s / np.median(waits_s) - 1) < 0.3  # a mean of these undoes any rounding
        sample_s = waits_s[usual].mean() if usual.any() else np.median(waits_s)
        return Sums.none(candidates, self.spec.sensor_decay_s, round(float(sample_s), 5))

    def _day(self, number: int) -> Day:
        _, events, samples = self.loaders[number]
        found = samples() if samples and number not in self._doubted else (np.empty(0), np.empty(0))
        return self.schedule.day(events(), number, *found)

    def _relive(self, chosen: Mapping[str, Chosen]) -> Iterator[tuple[Day, list[Source]]]:
        models = [item.model for item in chosen.values()]
        for day in self.days():
            sources = []
            for place, (_, choices) in enumerate(chosen.values()):
                model = models[place]
                models[place], times_s, dopamine = self.run(
                    _kind(model), type(model).live, model, day.stimuli
                )
                columns = [np.ascontiguousarray(column) for column in dopamine.T]
                own = [columns[choice.candidate] for choice in choices]
                sources.append(Source(times_s, own, [choice.sensor for choice in choices]))
            yield day, sources

    def _fit(
        self, model: str, by_trial: dict[str, dict[str, list[float]]], days: list[Scored]
    ) -> AnimalFit:
        scores: dict[str, Any] = {
            k: float(np.mean(own[model])) for k, own in by_trial.items() if own.get(model)
        }
        return AnimalFit(
            animal=self.name, model=model, problem=self.problem, **scores,
            trials=sum(len(day.trials) for day in days), samples=sum(day.samples for day in days),
        )  # fmt: skip

    def _responses(
        self, days: list[Scored], types: list[list[tuple[int, str, float]]], shown: list[str]
    ) -> AnimalResponses:
        def named(table: Array) -> dict[str, list[float | None]]:
            return {name: _listed(column) for name, column in zip(shown, table.T, strict=True)}

        names, courses = [loader.day for loader in self.loaders], dict[str, Array]()
        for name, sums in (item for day in days for item in day.courses.items()):
            courses[name] = courses.get(name, 0) + sums
        edges_s, rows = scoring.course_edges(self.schedule), [row for own in types for row in own]
        variance = sum(day.total.sum() for day in days) / max(1, sum(day.samples for day in days))
        with np.errstate(invalid="ignore"):
            means = {k: named(v[:, :-1] / v[:, -1:]) for k, v in courses.items() if v[:, -1].any()}
        return AnimalResponses(
            animal=self.name, days=names, problem=self.problem, sd=variance**0.5, courses=means,
            time_s=((edges_s[1:] + edges_s[:-1]) / 2).round(6).tolist(),
            trials=TrialResponses(
                day=[name for name, own in zip(names, types, strict=True) for _ in own],
                trial=[row[0] for row in rows], trial_type=[row[1] for row in rows],
                onset_s=[row[2] for row in rows],
                at_cue=named(np.vstack([day.at_cue for day in days])),
                at_reward=named(np.vstack([day.at_reward for day in days])),
            ),
        )  # fmt: skip


def _kind(model: Model) -> str | None:
    return model.kind if isinstance(model, Learner) else None


def _search(model: Model, sums: Sums, day: Day) -> tuple[Model, Sums]:
    if isinstance(model, Given):
        sums.add(day, *model.live(day.stimuli)[1:])
        return model, sums
    lived: list[Learner] = []
    for group in model.in_groups(len(day.stimuli.us)):
        after, times_s, dopamine = group.live(day.stimuli)
        sums.add(day, times_s, dopamine, sum(map(len, lived)))
        lived.append(after)
    return Learner.joined(lived), sums


def _search_pulses(sums: Sums, day: Day) -> Sums:
    sums.add(day, day.stimuli.times_s, pairwise(day.pulses))
    return sums


def _cue_response(day: Day, schedule: Schedule, source: Source) -> float:
    """The largest of the cues' mean responses, of either sign."""
    means = [0.0]
    for pulses, kind in zip(day.pulses.T, schedule.kinds, strict=True):
        if kind.is_cue and pulses.any():
            dopamine = np.interp(
                day.stimuli.times_s[pulses != 0], source.times_s, source.dopamine[FOLDS]
            )
            means.append(abs(dopamine.mean()))
    return max(means)


def _by_trial(days: list[Scored], models: list[str]) -> dict[str, dict[str, list[float]]]:
    total = np.concatenate([day.total for day in days])
    shares = np.vstack([day.explained for day in days]).T / (
        total.sum() / max(1, len(total)) or np.inf
    )
    (pulses, kernel, both), (alone, with_pulses, with_both) = shares[:3], np.split(shares[3:], 3)
    return {
        "r_squared": {PULSES: pulses.tolist(), KERNEL: kernel.tolist()}
        | dict(zip(models, alone.tolist(), strict=True)),
        "beyond_pulses": dict(zip(models, (with_pulses - pulses).tolist(), strict=True)),
        "beyond_kernel": dict(zip(models, (with_both - both).tolist(), strict=True)),
    }


def _correlations(products: Array, names: list[str]) -> dict[str, dict[str, float | None]]:
    sizes = np.sqrt(np.where(np.diag(products) > 1e-20, np.diag(products), np.nan))
    table = products / np.outer(sizes, sizes)
    return {
        a: dict(zip(names, _listed(row), strict=True)) for a, row in zip(names, table, strict=True)
    }


def _listed(values: Array) -> list[float | None]:
    return [float(f"{value:.6g}") if value == value else None for value in values.tolist()]
