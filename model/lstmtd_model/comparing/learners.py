"""A model with many candidate settings side by side, which lives through an animal's days."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.comparing.days import Stimuli
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.kinds import registry, resolving
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.tasks.paradigms import resolve_task
from lstmtd_model.tasks.schedule import network_keys, uniforms
from lstmtd_model.validation import InputError, OverLimit

NETWORKS, MOST_SETTINGS = 4, 256
EARLIER_TRIALS, _MOST_EARLIER_STEPS = (0, 10, 30, 100, 300, 1000, 3000, 10_000), 3_000_000
_VALUES_AT_A_TIME, _DIVERGED = 3_000_000, 1e4
Setting = dict[str, Any]


@dataclass
class Learner:
    """Each array has a row for each candidate: a setting, after so many earlier trials."""

    kind: str
    design: Spec
    fixed: Setting
    engine: Engine
    settings: list[Setting]
    rates: Array
    weights: Array  # [candidate, network, weight]; NaN once it has diverged
    earlier_trials: Array

    @classmethod
    def naive(
        cls,
        name: str,
        design: Spec,
        wanted: Mapping[str, Sequence[object]],
        seed: int,
        engine: Engine,
    ) -> Self:
        kind, task = registry.find(name), resolve_task(design)
        fixed = {key: values[0] for key, values in wanted.items() if len(values) == 1}
        usual = resolving.fit(kind, fixed, task)
        for size in task.design.sizes:
            resolving.refuse_size(usual.kind, size, "", learn=True)
        own = kind.candidates(kind.parameters_for(fixed, task))
        grid = {key: [float(f"{v:.6g}") for v in values] for key, values in own.items()}
        grid |= {key: list(values) for key, values in wanted.items()}  # type: ignore[arg-type]
        if math.prod(map(len, grid.values())) > MOST_SETTINGS:
            raise OverLimit("parameters", f"give {name} over {MOST_SETTINGS} settings; list fewer")
        settings, rates = [], []
        for values in itertools.product(*grid.values()):
            setting = dict(zip(grid, values, strict=True))
            try:
                sized = resolving.fit(kind, setting, task)
            except InputError:
                continue  # its own candidates may leave a parameter's range
            shapes = sized.kind.weight_shapes == usual.kind.weight_shapes
            if not shapes or any(
                sized.kind.size[k] != v for k, v in usual.kind.size.items() if k not in grid
            ):
                raise InputError(
                    "parameters", f"{setting} changes the size of {name}; give one value"
                )
            settings.append(setting)
            rates.append([*sized.rates(task), 0])
        if not settings:
            raise InputError("parameters", f"leave {name} no valid setting")

        keys = network_keys(np.full(NETWORKS, seed), np.arange(NETWORKS))
        first = usual.kind.first_weights(
            uniforms(keys, Shape.of(usual.kind, "float32").weight_count)
        )
        first = first[: 1 if (first == first[0]).all() else NETWORKS].astype(np.float32)
        weights = np.repeat(first[None], len(settings), axis=0)
        return cls(
            name,
            design,
            fixed,
            engine,
            settings,
            np.array(rates),
            weights,
            np.zeros(len(rates), int),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = "rates", "weights", "earlier_trials"
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
        return replace(parts[0], settings=[s for part in parts for s in part.settings], **joined)

    def __len__(self) -> int:
        return len(self.settings)

    def only(self, candidates: Sequence[int]) -> Self:
        return replace(
            self,
            settings=[self.settings[k] for k in candidates],
            rates=self.rates[candidates],
            weights=self.weights[candidates],
            earlier_trials=self.earlier_trials[candidates],
        )

    def in_groups(self, values_each: int) -> list[Self]:
        """Each is small enough to hold so many values for each of its candidates."""
        size = max(1, _VALUES_AT_A_TIME // values_each)
        size = 1 << size.bit_length() - 1  # which fills the lanes
        return [self.only(range(len(self))[k : k + size]) for k in range(0, len(self), size)]

    @property
    def is_sound(self) -> Array:
        return np.asarray(np.isfinite(self.weights).all(axis=(1, 2)))

    def rehearse(self, day: Stimuli, trials: int) -> Self:
        """After so many earlier trials in all, which are this day's, over and over."""
        learner, left = self, trials - self.earlier_trials[0]
        while left > 0:
            learner = learner.live(part := day.first(left))[0]
            left -= len(part.starts)
        return replace(learner, earlier_trials=np.full(len(self), trials))

    def live(self, day: Stimuli) -> tuple[Self, Array, Array]:
        """Itself after the day, the steps' times, and the mean dopamine [step, candidate]."""
        parts = [group._play(day) for group in self.in_groups(len(day.us) * self.weights.shape[1])]
        dopamine = np.concatenate([own for _, own in parts])
        return self.joined([after for after, _ in parts]), day.times_s, dopamine.T

    def _play(self, day: Stimuli) -> tuple[Self, Array]:
        sized = resolving.fit(registry.find(self.kind), self.fixed, resolve_task(self.design))
        candidates, networks, _ = self.weights.shape
        played = play(
            Program(sized.kind, "float32", learn=True, record=("dopamine",)),
            np.nan_to_num(self.weights).reshape(candidates * networks, -1),
            np.repeat(self.rates, networks, axis=0),
            given(day.cs[:, :, None], day.us[:, None], day.omitted[:, None]),
            len(day.us), engine=self.engine,
        )  # fmt: skip
        dopamine = played.signals["dopamine"].reshape(candidates, networks, -1)
        weights = played.weights.reshape(self.weights.shape)
        with np.errstate(all="ignore"):
            # Where a model has no value, it adds nothing. Before the first trial, it only settles.
            dopamine[np.isnan(dopamine)] = 0
            dopamine = dopamine.mean(axis=1)
            dopamine[:, : day.starts[0]] = 0
            sound = self.is_sound & (abs(dopamine).max(axis=1) < _DIVERGED)
        sound &= np.isfinite(weights).all(axis=(1, 2))
        weights[~sound], dopamine[~sound] = np.nan, 0
        return replace(self, weights=weights), dopamine


@dataclass
class Given:
    """A prediction that was made beforehand, as a learner with one candidate."""

    times_s: Array
    dopamine: Array

    is_sound = np.ones(1, bool)

    def __len__(self) -> int:
        return 1

    def only(self, candidates: Sequence[int]) -> Self:
        return self

    def live(self, day: Stimuli) -> tuple[Self, Array, Array]:
        return self, self.times_s, np.nan_to_num(self.dopamine)[:, None]


def earlier_amounts(day: Stimuli) -> list[int]:
    steps = len(day.us) / len(day.starts)
    return [trials for trials in EARLIER_TRIALS if trials * steps <= _MOST_EARLIER_STEPS]
