"""The trials that a probe can play: named ones, a design's own, and custom ones."""

from lstmtd_model.specs.probe import CustomTrial, ProbeSpec
from lstmtd_model.tasks.clock import half_up
from lstmtd_model.tasks.design import Trial, make_trial
from lstmtd_model.tasks.paradigms import ResolvedTask, cs_steps
from lstmtd_model.tasks.trial_types import typical_spans
from lstmtd_model.validation import InputError, nearest


def resolve_trials(spec: ProbeSpec, task: ResolvedTask) -> dict[str, Trial]:
    named, trials = named_trials(task), {}
    default = ["normal", "omission", "early", "late"] if task.spec.paradigm else task.design.typical
    for index, item in enumerate(spec.trials or default):
        place = f"trials[{index}]"
        custom = CustomTrial(name=item, like=item) if isinstance(item, str) else item
        if custom.like not in named:
            field = place if isinstance(item, str) else f"{place}.like"
            raise InputError(field, f"unknown trial {custom.like!r}; {nearest(custom.like, named)}")
        if custom.name in trials:
            raise InputError(place, f"{custom.name!r} appears twice; names must differ")
        trials[custom.name] = _customise(named[custom.like], custom, task, place)
    return trials


def normal_trial(task: ResolvedTask) -> Trial:
    """Of the trial types with a cue and a reward, if there are any, the commonest."""
    types = task.design.types
    usual = max(
        types.values(),
        key=lambda k: (k.share > 0, bool(k.typical.spans), bool(k.typical.rewards), k.share),
    )
    return types.get("normal", usual).typical


def named_trials(task: ResolvedTask) -> dict[str, Trial]:
    normal, clock = normal_trial(task), task.clock
    named = {"normal": normal, "omission": _missing(normal._replace(rewards=()), normal)}
    if normal.rewards:
        (n, size), *_ = normal.rewards
        onset = min(normal.cue_onset or 0, n)
        for name, intervals in ("early", 0.5), ("late", 1.5):
            step = onset + half_up(intervals * (n - onset))
            # A cue that ends with the reward, as in delay conditioning, still does.
            spans = [
                (cue, on, off + step - n if off in (n, n + 1) else off)
                for cue, on, off in normal.spans
            ]
            named[name] = _missing(make_trial(spans, [(step, size)]), normal)
        named["unexpected"] = make_trial([], [(n, size)])
        if paradigm := task.spec.paradigm:
            if paradigm == "trace":
                longer = normal.spans[0][2] + max(1, clock.nearest(0.5))
                named["long_cs"] = make_trial([(0, 0, longer)], [(n, 0)], normal.length)
            else:
                named["long_cs"] = make_trial([(0, 0, n + 1 + half_up(3.5 * n))], normal.rewards)
            for other in ("trace", "delay", "extended"):
                named[other] = make_trial([(0, 0, cs_steps(other, n, clock))], normal.rewards)
            named[paradigm] = normal
    return named | task.design.typical


def _customise(base: Trial, custom: CustomTrial, task: ResolvedTask, place: str) -> Trial:
    clock = task.clock
    if [custom.cs_duration_s, custom.cs_spans_s, custom.cues].count(None) < 2:
        raise InputError(place, "give only one of cs_duration_s, cs_spans_s and cues")
    rewards = dict(base.rewards)
    if custom.us_at_s is not None:
        size = next(iter(rewards.values()), 1.0)
        rewards = {clock.exactly(f"{place}.us_at_s", at): size for at in custom.us_at_s}
    if isinstance(custom.us_size, list):
        if len(custom.us_size) != len(rewards):
            raise InputError(
                f"{place}.us_size", "needs one size for each reward, at different times"
            )
        rewards = dict(zip(rewards, custom.us_size, strict=True))
    elif custom.us_size:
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
        spans = typical_spans(custom.cues, task.design.cues, first, clock, f"{place}.cues")
    return _missing(make_trial(spans, sorted(rewards.items()), base.length), base)


def _missing(trial: Trial, usual: Trial) -> Trial:
    """The rewards that were due in the usual trial count as omitted, if none has come by then."""
    first = trial.rewards[0][0] if trial.rewards else trial.length
    # A reward is due only after the cues that announce it.
    alike = {cue for cue, _, _ in trial.spans} == {cue for cue, _, _ in usual.spans}
    return trial._replace(omitted=tuple(step for step, _ in usual.due if alike and step < first))
