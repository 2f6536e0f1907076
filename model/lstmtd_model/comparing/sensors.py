"""What a sensor makes of dopamine, and which sensor and candidate suit a trace best.

Each step's dopamine is a burst at the step's start. After a lag, the sensor follows it as
exp(−t/decay) − exp(−t/rise). So every sensor is a difference of two decaying traces, and sums over
a few such traces give the fit of all sensors at once, with no need to keep a day's samples.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.days import FOLDS, Day
from lstmtd_model.compiling import compiled

LAGS_S, _LAG_STEP_S, _MOST_PHASES = (-0.4, 0.8), 0.06, 8
TIME_CONSTANTS_S = (0.02, 0.04, 0.07, 0.11, 0.17, 0.25, 0.35, 0.5, 0.7, 1.0, 1.5, 2.2, 3.2)
LONGEST_RISE_S = 0.7
_TABLE_SIZE, _STEPS_AT_A_TIME = 2048, 32


class Sensor(NamedTuple):
    lag_s: float
    rise_s: float
    decay_s: float

    def follow(self, step_times_s: Array, dopamine: Array, times_s: Array) -> Array:
        """The signal at these times. A dopamine of 1 gives it a peak of 1."""
        _, rise, decay = self
        peak_s = np.log(decay / rise) / (1 / rise - 1 / decay)
        signal = _follow(step_times_s, np.array(dopamine, float), times_s - self.lag_s, rise, decay)
        return np.asarray(signal / (np.exp(-peak_s / decay) - np.exp(-peak_s / rise)))


class Choice(NamedTuple):
    candidate: int
    sensor: Sensor


@dataclass
class Sums:
    """Over each fold's samples, of products of the trace y and of each candidate's traces x.

    A lag of a whole sample leaves Σxx as it is. So the lags are whole fractions of a sample, and
    Σxx is needed only for each such phase.
    """

    decay_s: float | None  # if it is not to be fitted
    lags_s: Array
    phases: Array  # of each lag
    xy: Array  # [fold, time constant, lag, candidate]
    xx: Array  # [fold, time constant, an equal or shorter one, phase, candidate]

    @classmethod
    def none(cls, candidates: int, decay_s: float | None, sample_s: float) -> Self:
        count, phases = (
            len(_time_constants(decay_s)),
            min(math.ceil(sample_s / _LAG_STEP_S), _MOST_PHASES),
        )
        step_s = max(sample_s / phases, _LAG_STEP_S / 2)
        steps = np.arange(math.ceil(LAGS_S[0] / step_s), math.floor(LAGS_S[1] / step_s + 1e-6) + 1)
        xy = np.zeros((FOLDS, count, len(steps), candidates))
        xx = np.zeros((FOLDS, count, count, phases, candidates))
        return cls(decay_s, (steps * step_s).round(6), steps % phases, xy, xx)

    def add(self, day: Day, step_times_s: Array, dopamine: Array, first: int = 0) -> None:
        """`dopamine` is [step, candidate], from the candidate `first` on."""
        if not len(day.values):
            return
        folds, constants = day.folds[day.trial_at(day.times_s)], _time_constants(self.decay_s)
        counts = np.maximum(np.bincount(folds, minlength=FOLDS), 1)
        y = day.values - (np.bincount(folds, day.values, FOLDS) / counts)[folds]
        some = np.s_[..., first : first + dopamine.shape[1]]
        xy, xx = np.zeros(self.xy[some].shape), np.zeros(self.xx[some].shape)
        x = np.zeros(xx[:, 0].shape)
        first_of_phase = (self.lags_s >= 0) & (np.cumsum(self.lags_s >= 0) <= len(x[0, 0]))
        ends_s = np.append(step_times_s, 2 * step_times_s[-1] - step_times_s[-2])
        tick_s = np.diff(ends_s).max() / (_TABLE_SIZE - 1)
        decayed = np.exp(-np.arange(_TABLE_SIZE)[:, None] * tick_s / constants)
        _add_products(
            ends_s, day.folds[day.trial_at(step_times_s)],
            np.array(dopamine, np.float32, order="C"),
            np.array(day.times_s), folds, y, self.lags_s, np.where(first_of_phase, self.phases, -1),
            decayed, tick_s, x, xy, xx,
        )  # fmt: skip
        self.xy[some] += xy
        self.xx[some] += xx - x[:, :, None] * x[:, None] / counts.reshape(-1, 1, 1, 1, 1)

    def choose(self, allowed: Array) -> list[Choice]:
        """For each fold, what suits the others best with a gain above 0. Then the same for all."""
        choices = []
        for sensors, xy, xx in self._fits():
            with np.errstate(all="ignore"):
                explained = np.where(xx > 1e-9, xy.clip(min=0) ** 2 / xx, 0)
            best = np.where(allowed, explained, -1).reshape(len(sensors), -1)
            sensor, candidate = np.unravel_index(best.argmax(), best.shape)
            choices.append(Choice(int(candidate), sensors[sensor]))
        return choices

    def choose_for_pulses(self, kinds: int) -> list[Choice]:
        """The candidates are those of `pairwise`, and each kind of event has a free gain."""
        choices, (first, second) = [], np.triu_indices(kinds, 1)
        for sensors, xy, xx in self._fits():
            # x·z is half of (x + z)² − x² − z².
            squares = np.zeros((*xx.shape[:2], kinds, kinds))
            squares[..., range(kinds), range(kinds)] = xx[..., :kinds]
            shared = (xx[..., kinds:] - xx[..., first] - xx[..., second]) / 2
            squares[..., first, second] = squares[..., second, first] = shared
            own = xy[..., :kinds, None]
            explained = (own * (np.linalg.pinv(squares, 1e-9, hermitian=True) @ own)).sum(
                axis=(2, 3)
            )
            choices.append(Choice(0, sensors[explained.argmax()]))
        return choices

    def _fits(self) -> list[tuple[list[Sensor], Array, Array]]:
        """For each training set: the sensors, and Σxy and Σxx [rise and decay, lag, candidate]."""
        constants = _time_constants(self.decay_s)
        slow, fast = np.tril_indices(len(constants), -1)
        kept = (constants[fast] <= LONGEST_RISE_S) & (
            constants[slow] == (self.decay_s or constants[slow])
        )
        slow, fast = slow[kept], fast[kept]
        pairs = zip(constants[fast].tolist(), constants[slow].tolist(), strict=True)
        sensors = [Sensor(lag_s, *pair) for pair in pairs for lag_s in self.lags_s.tolist()]
        fits = []
        for held_out in range(FOLDS + 1):
            xy, xx = (part[np.arange(FOLDS) != held_out].sum(axis=0) for part in (self.xy, self.xx))
            squares = xx[slow, slow] - 2 * xx[slow, fast] + xx[fast, fast]
            fits.append((sensors, xy[slow] - xy[fast], squares[:, self.phases]))
        return fits


def pairwise(pulses: Array) -> Array:
    """Each column, and then the sum of each two."""
    first, second = np.triu_indices(pulses.shape[1], 1)
    return np.hstack([pulses, pulses[:, first] + pulses[:, second]])


def _time_constants(decay_s: float | None) -> Array:
    shorter = [τ for τ in TIME_CONSTANTS_S if not decay_s or τ < 0.9 * decay_s]
    return np.array([*shorter, decay_s] if decay_s else shorter)


@compiled()
def _follow(steps_s: Array, dopamine: Array, times_s: Array, rise: float, decay: float) -> Array:
    signal, fast, slow, step = np.zeros(len(times_s)), 0.0, 0.0, -1
    for sample, time_s in enumerate(times_s):
        while step + 1 < len(steps_s) and steps_s[step + 1] <= time_s:
            step += 1
            wait = steps_s[step] - steps_s[max(step - 1, 0)]
            # The tiny constant keeps the traces from becoming denormal, and slow.
            fast = fast * np.exp(-wait / rise) + dopamine[step] + 1e-30
            slow = slow * np.exp(-wait / decay) + dopamine[step] + 1e-30
        if step >= 0:
            wait = time_s - steps_s[step]
            signal[sample] = slow * np.exp(-wait / decay) - fast * np.exp(-wait / rise)
    return signal


@compiled()
def _add_products(
    steps_s: Array, step_folds: Array, dopamine: Array, times_s: Array, folds: Array, y: Array,
    lags_s: Array, phases: Array, decayed: Array, tick_s: float, x: Array, xy: Array, xx: Array,
) -> None:  # fmt: skip
    """A sample is a step's trace, decayed. So each step's samples are summed first, into weights.

    `decayed` is [ticks, time constant]. A lag adds to Σx and Σxx unless its phase is −1.
    """
    (steps, lanes), J, L, N = dopamine.shape, decayed.shape[1], len(lags_s), _STEPS_AT_A_TIME
    traces, state = np.zeros((J, N, lanes)), np.zeros((J, lanes))
    P = x.shape[2]
    of_xy, of_x, of_xx = np.zeros((N, L, J)), np.zeros((N, P, J)), np.zeros((N, P, J, J))
    places, start = np.zeros(L, np.int64), 0
    while start < steps:
        fold, n, found = step_folds[start], 0, 0
        of_xy[:], of_x[:], of_xx[:] = 0, 0, 0
        while n < N and start + n < steps and step_folds[start + n] == fold:
            step = start + n
            kept = decayed[int((steps_s[step] - steps_s[max(step - 1, 0)]) / tick_s + 0.5)]
            for j in range(J):
                for k in range(lanes):
                    traces[j, n, k] = state[j, k] = (
                        state[j, k] * kept[j] + dopamine[step, k] + 1e-30
                    )
            for lag in range(L):
                while (
                    places[lag] < len(y) and times_s[places[lag]] - lags_s[lag] < steps_s[step + 1]
                ):
                    i = places[lag]
                    places[lag] += 1
                    wait = times_s[i] - lags_s[lag] - steps_s[step]
                    if folds[i] != fold or wait < 0:
                        continue
                    found, tick = 1, int(wait / tick_s + 0.5)
                    for j in range(J):
                        of_xy[n, lag, j] += y[i] * decayed[tick, j]
                    for j in range(J if phases[lag] >= 0 else 0):
                        of_x[n, phases[lag], j] += decayed[tick, j]
                        for other in range(j + 1):
                            of_xx[n, phases[lag], j, other] += (
                                decayed[tick, j] * decayed[tick, other]
                            )
            n += 1
        for j in range(J * found):
            for m in range(n):
                own = traces[j, m]
                for lag in range(L):
                    weight, total = of_xy[m, lag, j], xy[fold, j, lag]
                    for k in range(lanes):
                        total[k] += weight * own[k]
                for phase in range(P):
                    for k in range(lanes):
                        x[fold, j, phase, k] += of_x[m, phase, j] * own[k]
                    for other in range(j + 1):
                        weight, total = of_xx[m, phase, j, other], xx[fold, j, other, phase]
                        shorter = traces[other, m]
                        for k in range(lanes):
                            total[k] += weight * own[k] * shorter[k]
        start += n
