"""Probes: frozen copies of networks answer single trials."""

from dataclasses import dataclass

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kinds.resolving import refuse_size
from lstmtd_model.measures.probe_trials import normal_trial, resolve_trials
from lstmtd_model.specs.probe import CustomTrial, ProbeSpec
from lstmtd_model.studies.condition import Condition
from lstmtd_model.tasks.clock import half_up
from lstmtd_model.tasks.design import MOST_BLOCK_STEPS, Trial
from lstmtd_model.validation import InputError, OverLimit, nearest

LEAD_S = 0.5


def critic_signals(condition: Condition) -> tuple[str, ...]:
    """The two that are most often wanted alone, and so have a kernel of their own."""
    return tuple(name for name in ("dopamine", "value") if name in condition.shape.signal_shapes)


@dataclass(frozen=True)
class ProbePlan:
    condition: Condition
    trials: dict[str, Trial]
    lesions: dict[int, list[int]]  # by the trial's index
    signals: tuple[str, ...]
    warm_up_trials: int

    @classmethod
    def of(cls, spec: ProbeSpec, condition: Condition) -> "ProbePlan":
        trials, lesions = resolve_trials(spec, condition.task), {}
        for index, item in enumerate(spec.trials or ()):
            if isinstance(item, CustomTrial) and item.lesion:
                field, cells = f"trials[{index}].lesion", condition.shape.cells
                if not condition.sized.kind.has("lesion"):
                    raise InputError(field, "this model has no cells that can be silenced")
                if max(item.lesion) >= cells:
                    raise InputError(field, f"the model has {cells} cells, counted from 0")
                lesions[index] = item.lesion

        for index, trial in enumerate(trials.values()):
            for _, size in trial.rewards:
                refuse_size(condition.sized.kind, size, f"trials[{index}]", learn=False)

        available = condition.shape.signal_shapes
        for signal in spec.signals or ():
            if signal not in available:
                hint = nearest(signal, available)
                raise InputError("signals", f"this model has no signal {signal!r}; {hint}")
        signals = tuple(dict.fromkeys(spec.signals or available))
        plan = cls(condition, trials, lesions, signals, spec.warm_up_trials)
        if plan.onset + plan.steps.stop > MOST_BLOCK_STEPS:
            raise OverLimit(
                "trials", f"with warm-up, they are over {MOST_BLOCK_STEPS:,} steps; shorten them"
            )
        return plan

    @property
    def gap(self) -> int:
        return half_up(self.condition.design.mean_gap)

    @property
    def onset(self) -> int:
        """The probe trial's first step, after the warm-up."""
        cycle = self.gap + normal_trial(self.condition.task).length
        return max(self.gap, -self.steps.start) + self.warm_up_trials * cycle

    @property
    def steps(self) -> range:
        """The recorded steps, counted from onset."""
        latest = max(trial.length for trial in self.trials.values()) - 1
        end = latest + 2 * self.condition.design.longest_interval
        return range(-self.condition.clock.nearest(LEAD_S), end + 1)

    def values_per_network(self) -> int:
        shape = self.condition.shape
        width = shape.signal_dtype(self.signals).itemsize // np.dtype(shape.precision).itemsize
        return len(self.trials) * len(self.steps) * width

    def stimuli(self, name: str) -> tuple[Array, Array]:
        """One trial's cs [step, cue] and us [step], over the recorded steps."""
        steps = self.steps
        cs, us = np.zeros((len(steps), self.condition.shape.cues), int), np.zeros(len(steps))
        self.trials[name].draw(cs, us, -steps.start)
        return cs, us

    def run(self, weights: Array, engine: Engine = "vector") -> Array:
        """[trial, network, step], with a field for each signal. `weights` has a row a network."""
        shape, onset, recorded = self.condition.shape, self.onset, self.steps
        total, count = onset + recorded.stop, len(self.trials)
        cs, us = np.zeros((total, shape.cues, count), np.uint8), np.zeros((total, count))
        normal, omitted = normal_trial(self.condition.task), np.zeros_like(us)
        for index, trial in enumerate(self.trials.values()):
            trial.draw(cs[..., index], us[:, index], onset)
            omitted[[onset + step for step in trial.omitted], index] = 1
            for earlier in range(1, self.warm_up_trials + 1):
                normal.draw(
                    cs[..., index], us[:, index], onset - earlier * (self.gap + normal.length)
                )

        record = critic_signals(self.condition)
        if not set(self.signals) <= set(record):
            record = tuple(shape.signal_shapes)
        program = self.condition.program(learn=False, record=record)
        result = np.empty((count, len(weights), len(recorded)), shape.signal_dtype(self.signals))
        batch = max(1, 256 // count)  # the kernel keeps more signals than may be wanted
        for start in range(0, len(weights), batch):
            lanes = np.repeat(weights[start : start + batch, None], count, axis=1)
            with blamed_on(type(program.kind), "lesion"):
                for index, cells in self.lesions.items():
                    for network in lanes[:, index]:
                        program.kind.lesion(shape.name_weights(network), cells)
            lanes = lanes.reshape(-1, shape.weight_count)
            signals = play(
                program, lanes,
                np.tile(self.condition.rates, (len(lanes), 1)), given(cs, us, omitted), total,
                record_from=onset + recorded.start, engine=engine,
            ).signals.reshape(-1, count, len(recorded))  # fmt: skip
            for name in self.signals:
                result[name][:, start : start + batch] = signals[name].swapaxes(0, 1)
        return result
