"""Regressions on the chosen regressors, fitted on training trials and scored on the rest.

The columns are a triangle for each knot of each kernel, then the pulses, then the models.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.days import AFTER_S, BEFORE_S, FOLDS, Day, Schedule
from lstmtd_model.comparing.sensors import Sensor

KNOT_S, KERNEL_START_S, _MOST_KNOTS = 0.1, -0.5, 600
RESPONSE_S, _MOST_BINS = 1.0, 150


class Source(NamedTuple):
    """What a model gave on one day, as chosen for each fold and then for all."""

    times_s: Array
    dopamine: list[Array]
    sensors: list[Sensor]

    def regressor(self, fold: int, times_s: Array) -> Array:
        return self.sensors[fold].follow(self.times_s, self.dopamine[fold], times_s)


@dataclass
class Regressions:
    knots: list[int]  # for each kind of event
    knot_s: float
    sensors: list[Sensor]  # of the pulses
    products: Array  # [fold, column, column] of the training samples, with the trace last
    means: list[Array] = field(default_factory=list)  # for each day, [fold, column]

    @classmethod
    def none(cls, schedule: Schedule, sensors: list[Sensor], models: int) -> Self:
        spans_s = [
            (schedule.trial_s if k.is_cue else AFTER_S) - KERNEL_START_S for k in schedule.kinds
        ]
        knot_s = max(KNOT_S, sum(spans_s) / _MOST_KNOTS)
        knots = [round(span_s / knot_s) for span_s in spans_s]
        columns = sum(knots) + len(knots) + models + 1
        return cls(knots, knot_s, sensors, np.zeros((FOLDS + 1, columns, columns)))

    def add(self, day: Day, sources: list[Source]) -> Self:
        kernels, folds = self.kernels(day), day.folds[day.trial_at(day.times_s)]
        means = np.zeros(self.products.shape[:2])
        for fold in range(FOLDS + 1):
            if not (rows := folds != fold).any():
                continue
            sparse, dense = kernels[rows], self.regressors(day, sources, fold, rows)
            means[fold] = np.append(sparse.mean(axis=0), dense.mean(axis=0))
            dense -= dense.mean(axis=0)
            shared, level = sparse.T @ dense, means[fold, : sparse.shape[1]]
            own = (sparse.T @ sparse).toarray() - len(dense) * np.outer(level, level)
            self.products[fold] += np.block(
                [[own, shared], [shared.T, np.einsum("ij,ik", dense, dense)]]
            )
        self.means.append(means)
        return self

    def kernels(self, day: Day) -> Any:
        """[sample, knot], as a sparse matrix."""
        from scipy import sparse

        blocks = []
        for pulses, knots in zip(day.pulses.T, self.knots, strict=True):
            starts_s = day.stimuli.times_s[pulses != 0] + KERNEL_START_S
            firsts, ends = np.searchsorted(
                day.times_s, [starts_s, starts_s + (knots - 1) * self.knot_s]
            )
            event = np.repeat(np.arange(len(firsts)), ends - firsts)
            rows = np.arange(len(event)) + (ends - np.cumsum(ends - firsts))[event]
            place = ((day.times_s[rows] - starts_s[event]) / self.knot_s).clip(0, knots - 1 - 1e-9)
            below, size = place.astype(int), pulses[pulses != 0][event]
            values = np.append(size * (1 - place % 1), size * (place % 1))
            where = np.tile(rows, 2), np.append(below, below + 1)
            blocks.append(sparse.csr_array((values, where), (len(day.times_s), knots)))
        return sparse.hstack(blocks, format="csr")

    def regressors(self, day: Day, sources: list[Source], fold: int, rows: Array) -> Array:
        """[sample, column], of the pulses, the models and the trace."""
        times_s, sensor = day.times_s[rows], self.sensors[fold]
        pulses = [
            sensor.follow(day.stimuli.times_s[p != 0], p[p != 0], times_s) for p in day.pulses.T
        ]
        models = [source.regressor(fold, times_s) for source in sources]
        return np.array([*pulses, *models, day.values[rows]]).T

    def solve(self) -> Array:
        """[fold, column, prediction]. The predictions are the pulses', the kernels' and that of
        both; then each model's alone, each model's with the pulses, and each model's with both."""
        knots, nulls = sum(self.knots), sum(self.knots) + len(self.knots)
        solved = []
        for products in self.products:
            alone, with_pulses, with_both, kernels = (
                _beside(products, np.arange(*given), nulls)
                for given in ((0, 0), (knots, nulls), (0, nulls), (0, knots))
            )
            firsts = [part[:, -1:] for part in (with_pulses, kernels, with_both)]
            solved.append(
                np.hstack([*firsts, *(p[:, :-1] for p in (alone, with_pulses, with_both))])
            )
        return np.array(solved)


def _beside(products: Array, given: Array, first_model: int) -> Array:
    """[column, fit]: the `given` columns with each model, whose gain is 0 or more; then without."""
    own, shared = products[np.ix_(given, given)], products[given, first_model:]
    # A slight ridge settles kernels that always come together, and knots that have no samples.
    slopes = np.linalg.solve(own + np.diag(1e-6 * np.diag(own) + 1e-3), shared)
    left = products[first_model:, first_model:] - shared.T @ slopes
    novel = np.diag(left)[:-1] > 1e-5 * np.diag(products)[first_model:-1] + 1e-12
    gains = np.append(
        np.where(novel, left[:-1, -1] / np.where(novel, np.diag(left)[:-1], 1), 0).clip(min=0), 0
    )
    coefficients = np.zeros((len(products), len(gains)))
    coefficients[given] = slopes[:, -1:] - slopes * gains
    coefficients[first_model:] = np.diag(gains)
    return coefficients


class Scored(NamedTuple):
    """One day's held-out predictions. Those shown are the trace, the two nulls and the models."""

    trials: Array  # those that have samples
    samples: int
    total: Array  # [trial]: the squared error of the mean
    explained: Array  # [trial, prediction]: how much less each prediction's is
    at_cue: Array  # [trial, shown]
    at_reward: Array
    courses: dict[str, Array]  # by trial type, [bin, shown]: sums, and last their count
    alike: Array  # products of the nulls' predictions and the models' regressors


def score(
    regressions: Regressions,
    solved: Array,
    means: Array,
    day: Day,
    sources: list[Source],
    schedule: Schedule,
) -> Scored:
    trial, kernels, count = day.trial_at(day.times_s), regressions.kernels(day), len(day.folds)
    y, predicted = np.zeros(len(trial)), np.zeros((len(trial), solved.shape[2]))
    regressors, knots = np.zeros((len(trial), len(sources))), kernels.shape[1]
    for fold in range(FOLDS):
        rows = day.folds[trial] == fold
        dense = regressions.regressors(day, sources, fold, rows) - means[fold, knots:]
        predicted[rows] = kernels[rows] @ solved[fold, :knots] + dense @ solved[fold, knots:]
        predicted[rows] -= means[fold, :knots] @ solved[fold, :knots]
        y[rows], regressors[rows] = dense[:, -1], dense[:, len(regressions.knots) : -1]

    total = np.bincount(trial, y * y, count)
    errors = np.array([np.bincount(trial, (y - own) ** 2, count) for own in predicted.T]).T
    shown = np.column_stack(
        [y, predicted[:, :2], predicted[:, 3 : 3 + len(sources)], np.ones(len(y))]
    )
    running = np.vstack([np.zeros(shown.shape[1]), shown.cumsum(axis=0)])

    def between(edges_s: Array) -> Array:
        return np.diff(running[np.searchsorted(day.times_s, edges_s)], axis=1)

    def after(events_s: Array) -> Array:
        window_s = min(RESPONSE_S, schedule.timing.interval_s)
        sums = between(events_s[:, None] + [0, window_s])[:, 0]
        with np.errstate(invalid="ignore"):
            return np.asarray(sums[:, :-1] / sums[:, -1:])

    starts_s, types = day.stimuli.times_s[day.stimuli.starts], np.array(day.types)
    courses = between(starts_s[:, None] + course_edges(schedule))
    alike, known = np.column_stack([predicted[:, :2], regressors]), np.unique(trial)
    return Scored(
        known, len(y), total[known], (total[:, None] - errors)[known],
        after(day.cue_s)[known], after(day.due_s)[known],
        {name: courses[types == name].sum(axis=0) for name in dict.fromkeys(day.types)},
        np.einsum("ij,ik", alike, alike),
    )  # fmt: skip


def course_edges(schedule: Schedule) -> Array:
    bin_s = KNOT_S * np.ceil((BEFORE_S + schedule.trial_s) / KNOT_S / _MOST_BINS)
    return np.arange(-BEFORE_S, schedule.trial_s + bin_s / 2, bin_s)
