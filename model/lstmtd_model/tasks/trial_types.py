"""From a trial type, as a spec has it, to every trial that it can produce."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from lstmtd_model.specs.task import Reward, Span, TrialType
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import Trial, make_trial
from lstmtd_model.tasks.times import median, refuse_too_many, time_odds
from lstmtd_model.validation import InputError, nearest


class _Due(NamedTuple):
    step: int  # from the trial's start, or from the cue that it comes after
    size: float  # 0 if omitted
    probability: float


class _Lit(NamedTuple):
    cue: int
    on: int
    off: int | None  # None if it ends with the reward
    probability: float


def outcomes_of(
    kind: TrialType, cues: Sequence[str], clock: Clock, place: str
) -> tuple[Trial, list[tuple[Trial, float]]]:
    """The type's typical trial, and every trial that it can produce with its probability."""
    least = clock.exactly(f"{place}.duration_s", kind.duration_s or 0) or 1
    usual_spans, usual_rewards, count = [], [], 1
    span_options, reward_options, anchors = [], [], []
    for index, span in enumerate(kind.cues):
        usual, options = _span_options(span, cues, clock, f"{place}.cues[{index}]")
        usual_spans.append(usual)
        span_options.append(options)
        refuse_too_many(count := count * len(options), place)
    for index, reward in enumerate(kind.rewards):
        here = f"{place}.rewards[{index}]"
        anchors.append(_anchor(reward, kind.cues, here))
        times = time_odds(reward.at_s, clock, f"{here}.at_s")
        fates = (reward.size, reward.probability), (0.0, 1 - reward.probability)
        usual_rewards.append(_Due(median(times), reward.size, 1))
        reward_options.append(
            [_Due(t, size, p * q) for t, p in times.items() for size, q in fates if q]
        )
        refuse_too_many(count := count * len(reward_options[-1]), place)

    def build(lit: Sequence[_Lit], due: Sequence[_Due]) -> Trial:
        rewards = [
            (item.step + (0 if anchor is None else _edge(lit, *anchor)), item.size)
            for item, anchor in zip(due, anchors, strict=True)
        ]
        if len(dict(rewards)) < len(rewards):
            raise InputError(f"{place}.rewards", "two can fall on one step; keep their times apart")
        spans = _ended(lit, min(dict(rewards), default=None), clock, f"{place}.cues")
        return make_trial(spans, sorted(rewards), least)

    every = itertools.product(itertools.product(*span_options), itertools.product(*reward_options))
    return build(usual_spans, usual_rewards), [
        (build(lit, due), math.prod(item.probability for part in (lit, due) for item in part))
        for lit, due in every
    ]


def typical_spans(
    spans: list[Span], cues: Sequence[str], first_reward: int | None, clock: Clock, place: str
) -> list[tuple[int, int, int]]:
    """With each drawn time at its median."""
    lit = [_span_options(span, cues, clock, f"{place}[{k}]")[0] for k, span in enumerate(spans)]
    return _ended(lit, first_reward, clock, place)


def _span_options(
    span: Span, cues: Sequence[str], clock: Clock, place: str
) -> tuple[_Lit, list[_Lit]]:
    """The typical one, and all."""
    if span.cue not in cues:
        raise InputError(f"{place}.cue", f"unknown cue {span.cue!r}; {nearest(span.cue, cues)}")
    if (span.off_s is None) == (span.duration_s is None):
        raise InputError(f"{place}.off_s", "give either this or duration_s")
    cue, onsets = cues.index(span.cue), time_odds(span.on_s, clock, f"{place}.on_s")
    end = span.off_s if span.duration_s is None else span.duration_s
    if end is None or isinstance(end, str):
        every = [_Lit(cue, on, None, p) for on, p in onsets.items()]
        return _Lit(cue, median(onsets), None, 1), every
    lasting = span.duration_s is not None
    ends = time_odds(end, clock, f"{place}.{'duration_s' if lasting else 'off_s'}")
    if lasting and not min(ends):
        raise InputError(f"{place}.duration_s", "must be at least one step")
    refuse_too_many(len(onsets) * len(ends), place)
    return _Lit(cue, median(onsets), lasting * median(onsets) + median(ends), 1), [
        _Lit(cue, on, lasting * on + off, p * q)
        for on, p in onsets.items()
        for off, q in ends.items()
    ]


def _anchor(reward: Reward, spans: list[Span], place: str) -> tuple[int, bool] | None:
    """The span that a reward's time counts from, and whether from its end."""
    if reward.after_onset_of and reward.after_offset_of:
        raise InputError(place, "give only one of after_onset_of and after_offset_of")
    if not (cue := reward.after_onset_of or reward.after_offset_of):
        return None
    field = f"{place}.after_{'onset' if reward.after_onset_of else 'offset'}_of"
    own = [index for index, span in enumerate(spans) if span.cue == cue]
    if len(own) != 1:
        raise InputError(field, f"this trial type must have the cue {cue!r} exactly once")
    if reward.after_offset_of and spans[own[0]].off_s == "reward":
        raise InputError(field, f"{cue!r} ends with the reward; give it a duration_s instead")
    return own[0], bool(reward.after_offset_of)


def _edge(lit: Sequence[_Lit], span: int, at_end: bool) -> int:
    return lit[span].off or 0 if at_end else lit[span].on


def _ended(
    lit: Sequence[_Lit], first_reward: int | None, clock: Clock, place: str
) -> list[tuple[int, int, int]]:
    spans = []
    for index, (cue, on, off, _) in enumerate(lit):
        field = f"{place}[{index}].off_s"
        if off is None:
            if first_reward is None:
                raise InputError(field, "the trial has no reward to end with; give a time")
            off = first_reward + 1
        if off <= on:
            raise InputError(field, f"must come after on_s, which is {clock.seconds(on):g} s")
        spans.append((cue, on, off))
    return spans
