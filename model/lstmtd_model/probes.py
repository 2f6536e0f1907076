"""Probes: frozen copies of networks answer single trials."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import MOST_BLOCK_STEPS, Condition
from lstmtd_model.design import Trial, make_trial
from lstmtd_model.kernel.play import Engine, given, play
from lstmtd_model.kernel.program import Program
from lstmtd_model.probe_spec import CustomTrial, ProbeSpec
from lstmtd_model.tasks import cs_steps, resolve_spans
from lstmtd_model.validation import InputError, nearest

LEAD_S = 0.5


@dataclass(frozen=True)
class Probe:
    condition: Condition
    trials: dict[str, Trial]
    lesions: list[list[int]]
    signals: list[str]
    warm_up_trials: int

    @classmethod
    def of(cls, spec: ProbeSpec, condition: Condition) -> "Probe":
        named = named_trials(condition)
        default = ["normal", "omission", "early", "late"]
        wanted = spec.trials or (
            default if condition.spec.task.paradigm else condition.design.typical
        )
        trials, lesions = {}, []
        for index, item in enumerate(wanted):
            place = f"trials[{index}]"
            custom = CustomTrial(name=item, like=item) if isinstance(item, str) else item
            if custom.like not in named:
                field = place if isinstance(item, str) else f"{place}.like"
                hint = nearest(custom.like, named)
                raise InputError(field, f"unknown trial {custom.like!r}; {hint}")
            if custom.name in trials:
                raise InputError(place, f"{custom.name!r} appears twice; names must differ")
            if any(cell >= condition.shape.cells for cell in custom.lesion):
                cells = condition.shape.cells
                raise InputError(f"{place}.lesion", f"the model has {cells} cells, counted from 0")
            trials[custom.name] = _customise(named[custom.like], custom, condition, place)
            lesions.append(custom.lesion)

        available = condition.shape.signal_shapes
        for signal in spec.signals or ():
            if signal not in available:
                raise InputError("signals", f"this model has only {' and '.join(available)}")
        signals = list(dict.fromkeys(spec.signals or available))
        probe = cls(condition, trials, lesions, signals, spec.warm_up_trials)
        if probe.onset + probe.steps.stop > MOST_BLOCK_STEPS:
            raise InputError(
                "trials", f"with warm-up, they are over {MOST_BLOCK_STEPS:,} steps; shorten them"
            )
        return probe

    @property
    def gap(self) -> int:
        return _half_up(self.condition.design.mean_gap)

    @property
    def onset(self) -> int:
        """The probe trial's first step, after the warm-up."""
        cycle = self.gap + _normal(self.condition).length
        return max(self.gap, -self.steps.start) + self.warm_up_trials * cycle

    @property
    def steps(self) -> range:
        """The recorded steps, counted from onset."""
        latest = max(trial.length for trial in self.trials.values()) - 1
        end = latest + 2 * self.condition.design.longest_interval
        return range(-self.condition.clock.nearest(LEAD_S), end + 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        every = self.condition.shape.signal_dtype
        return np.dtype([(name, every[name]) for name in self.signals])

    def values_per_network(self) -> int:
        width = self.dtype.itemsize // np.dtype(self.condition.shape.precision).itemsize
        return len(self.trials) * len(self.steps) * width

    def run(self, weights: Array, engine: Engine = "vector") -> Array:
        """[trial, network, step], with a field for each signal. `weights` has a row a network."""
        shape, onset, recorded = self.condition.shape, self.onset, self.steps
        total, count = onset + recorded.stop, len(self.trials)
        cs, us = np.zeros((total, shape.cues, count), np.uint8), np.zeros((total, count))
        normal = _normal(self.condition)
        for index, trial in enumerate(self.trials.values()):
            trial.draw(cs[..., index], us[:, index], onset)
            for earlier in range(1, self.warm_up_trials + 1):
                normal.draw(
                    cs[..., index], us[:, index], onset - earlier * (self.gap + normal.length)
                )

        critic_only = set(self.signals) <= {"dopamine", "value"}
        program = Program(shape, learn=False, record="critic" if critic_only else "all")
        result = np.empty((count, len(weights), len(recorded)), self.dtype)
        batch = max(1, 256 // count)  # the kernel keeps more signals than may be wanted
        for start in range(0, len(weights), batch):
            lanes = np.repeat(weights[start : start + batch, None], count, axis=1)
            for index, cells in enumerate(self.lesions):
                if cells:  # a cell without input weights keeps its state and output at 0
                    blocks, within = np.divmod(cells, shape.cells_per_block)
                    shape.name_weights(lanes)["cell"][:, index, blocks, within] = 0
            lanes = lanes.reshape(-1, shape.weight_count)
            signals = play(
                program, lanes,
                np.tile(self.condition.rates, (len(lanes), 1)), given(cs, us), total,
                record_from=onset + recorded.start, engine=engine,
            ).signals.reshape(-1, count, len(recorded))  # fmt: skip
            for name in self.signals:
                result[name][:, start : start + batch] = signals[name].swapaxes(0, 1)
        return result


def _normal(condition: Condition) -> Trial:
    """Of the trial types with a cue and a reward, if there are any, the commonest."""
    types = condition.design.types
    usual = max(
        types.values(),
        key=lambda k: (k.share > 0, bool(k.typical.spans), bool(k.typical.rewards), k.share),
    )
    return types.get("normal", usual).typical


def named_trials(condition: Condition) -> dict[str, Trial]:
    normal, clock = _normal(condition), condition.clock
    named = {"normal": normal, "omission": normal._replace(rewards=())}
    if normal.rewards:
        (n, size), *_ = normal.rewards
        onset = min(normal.cue_onset or 0, n)
        for name, intervals in ("early", 0.5), ("late", 1.5):
            step = onset + _half_up(intervals * (n - onset))
            # A cue that ends with the reward, as in delay conditioning, still does.
            spans = [
                (cue, on, off + step - n if off in (n, n + 1) else off)
                for cue, on, off in normal.spans
            ]
            named[name] = make_trial(spans, [(step, size)])
        named["unexpected"] = make_trial([], [(n, size)])
        if paradigm := condition.spec.task.paradigm:
            if paradigm == "trace":
                longer = normal.spans[0][2] + max(1, clock.nearest(0.5))
                named["long_cs"] = make_trial([(0, 0, longer)], [], normal.length)
            else:
                named["long_cs"] = make_trial([(0, 0, n + 1 + _half_up(3.5 * n))], normal.rewards)
            for other in ("trace", "delay", "extended"):
                named[other] = make_trial([(0, 0, cs_steps(other, n, clock))], normal.rewards)
            named[paradigm] = normal
    return named | condition.design.typical


def _customise(base: Trial, custom: CustomTrial, condition: Condition, place: str) -> Trial:
    clock = condition.clock
    if [custom.cs_duration_s, custom.cs_spans_s, custom.cues].count(None) < 2:
        raise InputError(place, "give only one of cs_duration_s, cs_spans_s and cues")
    rewards = dict(base.rewards)
    if custom.us_at_s is not None:
        size = next(iter(rewards.values()), 1.0)
        rewards = {clock.exactly(f"{place}.us_at_s", at): size for at in custom.us_at_s}
    if custom.us_size:
        rewards = dict.fromkeys(rewards, custom.us_size)

    spans = list(base.spans)
    cues = sorted({cue for cue, _, _ in spans}) or [0]
    if custom.cs_duration_s is not None:
        lasts = clock.exactly(f"{place}.cs_duration_s", custom.cs_duration_s)
        onsets = {cue: on for cue, on, _ in sorted(spans, reverse=True)} or {0: 0}
        spans = [(cue, on, on + lasts) for cue, on in sorted(onsets.items())]
    elif custom.cs_spans_s is not None:
        field = f"{place}.cs_spans_s"
        times = [[clock.exactly(field, time) for time in span] for span in custom.cs_spans_s]
        if any(off <= on for on, off in times):
            raise InputError(field, "each span is [on, off], with off after on")
        spans = [(cue, on, off) for cue in cues for on, off in times]
    elif custom.cues is not None:
        first = min(rewards, default=None)
        spans = resolve_spans(custom.cues, condition.design.cues, first, clock, f"{place}.cues")
    return make_trial(spans, sorted(rewards.items()), base.length)


def _half_up(steps: float) -> int:
    return math.floor(steps + 0.5 + 1e-9)
