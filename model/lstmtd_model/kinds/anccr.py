"""ANCCR, or adjusted net contingency for causal relations: Jeong et al. (2022), Burke (2026).

At each meaningful event the animal looks back, to learn which events tend to come before it.
Dopamine says how much the present event is a cause of meaningful ones. The model is driven by
events, and has no value between them.

The types of event are the cues in their order, the reward, and its omission. That order changes the
result. In each matrix, the row is the earlier event and the column the later.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from lstmtd_model.arrays import Array
from lstmtd_model.compiling import compiled
from lstmtd_model.hashing import mix
from lstmtd_model.kernel import kind
from lstmtd_model.kernel.kind import Block, Kind, Signal, Size
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Fraction

Vector = Annotated[Array, "event_type"]
Matrix = Annotated[Array, "event_type", "event_type"]
Positive = Annotated[float, Field(gt=0, le=1e9)]
_JITTER_S = 0.1  # the SD of the noise that parts simultaneous events
_BASELINE_RATE_2026 = 4e-5


class Memory(NamedTuple):
    """It never stops changing, so all of it is stored as weights."""

    trace: Vector  # E
    recency: Vector  # D
    sampled_trace: Vector  # S
    unsampled: Vector  # events that the baseline has yet to take in
    baseline: Vector  # B
    counts: Vector
    targets: Vector  # 1 for each type that has become meaningful
    mean_trace: Matrix  # M
    causal_weights: Matrix  # R
    adjusted: Matrix  # A
    awake: Array  # 1 once omissions count
    events: Array  # how many there have been
    last_event_s: Array  # from the block's start, and so below 0
    first_sample_s: Array  # the baseline's first in the block
    pace: Annotated[Array, 3]  # the latest T, α and k, which a phase without rewards goes on with
    seed: Array  # of the jitter


class Activity(NamedTuple):
    dopamine: Array


class Settings(NamedTuple):
    """For each network."""

    first_α: Array  # 0 for a constant α
    w: Array
    θ: Array
    α_R: Array
    β: Array  # the reward's; other types have none
    ρ: Array
    Δs: Array


class Events(NamedTuple):
    """Those of all the networks, one network after another."""

    firsts: Array  # [network + 1]
    types: Array
    times_s: Array
    magnitudes: Array
    clamps: Array  # dopamine to impose, as with optogenetics; NaN for none


class ANCCR(Kind):
    """ANCCR, the retrospective model of causal learning (Jeong et al. 2022)."""

    name, title = "anccr", "ANCCR"
    references = (
        "Jeong H, Taylor A, Floeder JR, et al. (2022) Mesolimbic dopamine release conveys causal "
        "associations. Science 378:eabq6740.",
        "Burke DA, et al. (2026) Nature Neuroscience 29:825.",
    )
    remark = "has a value only at events, and goes on learning during a probe or a recording"
    key_parameters = "k", "memory_s", "threshold"
    lacks = "omitted rewards", "times between events"
    training_trials, skips_silence, edition = 2000, True, 1
    signals: ClassVar = {"dopamine": Signal("dopamine", "Dopamine")}

    class Parameters(kind.Parameters):
        preset: Literal["2022", "2026", 2022, 2026] = "2022"
        """Whose defaults to take: those of Jeong et al., or of Burke et al."""
        memory_s: Positive | None = None
        """T. By default 1.2 times the mean interval between rewards; 2026: 500."""
        alpha_memory: Annotated[float, Field(gt=0, le=1)] | None = None
        """α, the memory's rate at events. By default 0.02; 2026: set by the rate of rewards."""
        first_alpha: Annotated[float, Field(gt=0, le=1)] | None = None
        """If given, α starts here, and falls to `alpha_memory` over the first tens of events."""
        k: Annotated[float, Field(gt=0, le=1)] | None = None
        """The baseline's rate, as a share of α. By default 0.01; 2026: such that k·α is 4e-5."""
        threshold: Annotated[float, Field(ge=0, le=100)] | None = None
        """θ, for causes and for meaningful events. By default 0.6; 2026: 0.4."""
        prospective_weight: Fraction = 0.5
        """w, the weight of looking forward against looking back."""
        alpha_causal: Fraction | None = None
        """The causal weights' rate. By default 0.2; 2026: 1."""
        innate_meaning: Annotated[float, Field(ge=0, le=100)] | None = None
        """β, the reward's meaning before any learning. By default 1; 2026: 0.8."""
        least_rate_per_s: Annotated[float, Field(gt=0, le=1000)] | None = None
        """ρ. Rarer events are not looked forward from. By default 0.001; 2026: 1e-6."""
        sample_s: Annotated[float, Field(ge=0.001, le=60)] = 0.2
        """Δs, the interval between samples of the baseline."""
        omissions: bool = False
        """Whether the model is told of each omitted reward, as an event of its own."""

    @classmethod
    def derived(cls, parameters: Any, task: ResolvedTask) -> Mapping[str, object]:
        rewards = task.design.rewards_per_cycle
        interval_s = task.design.mean_cycle * task.step_s / rewards if rewards else None
        names = "threshold", "alpha_causal", "innate_meaning", "least_rate_per_s"
        if str(parameters.preset) == "2022":
            memory_s = interval_s and float(f"{min(1.2 * interval_s, 1e9):.6g}")
            pace = {"memory_s": memory_s, "alpha_memory": 0.02, "k": 0.01}
            return pace | dict(zip(names, (0.6, 0.2, 1.0, 0.001), strict=True))
        samples = interval_s and max(1, interval_s / parameters.sample_s)
        α = samples and float(f"{1 - (1 - _BASELINE_RATE_2026) ** samples:.9g}")
        used = parameters.alpha_memory or α
        k = used and min(1.0, float(f"{_BASELINE_RATE_2026 / used:.9g}"))
        pace = {"memory_s": 500.0, "alpha_memory": α, "k": k}
        return pace | dict(zip(names, (0.4, 1.0, 0.8, 1e-6), strict=True))

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        return {"cue": task.cues, "event_type": task.cues + 2, "omissions": parameters.omissions}

    @classmethod
    def candidates(cls, parameters: Any) -> Mapping[str, Sequence[float]]:
        factors = {"memory_s": (1, 0.3, 3, 10), "alpha_memory": (1, 0.3, 3, 10)}
        return {name: [getattr(parameters, name) * k for k in own] for name, own in factors.items()}

    def refusal(self, size: float, *, learn: bool) -> str | None:
        return (
            "it has no aversive events. Use the kind 'value_lstm' or 'belief'" if size < 0 else None
        )

    def initial(self, uniform: Memory) -> Memory:
        # Without any reward there is no dopamine, whatever the pace.
        pace: Any = [1, 0.02, 0.01]
        return Memory(*[0] * len(uniform))._replace(pace=pace, seed=uniform.seed)  # type: ignore[arg-type]

    def play(self, θ: Memory, rates: Any, block: Block, *, learn: bool) -> Activity:
        pace = np.column_stack([rates.memory_s, rates.alpha_memory, rates.k])
        np.copyto(θ.pace, pace, where=pace > 0)
        firsts, steps, types, times_s, magnitudes, lengths_s = _find_events(
            block, self.size["omissions"], rates.step_s, θ.seed, θ.events
        )
        settings = Settings(
            rates.first_alpha, rates.prospective_weight, rates.threshold, rates.alpha_causal,
            rates.innate_meaning, rates.least_rate_per_s, rates.sample_s,
        )  # fmt: skip
        events = Events(firsts, types, times_s, magnitudes, np.full(len(types), np.nan))
        responses = respond(θ, settings, events, np.repeat(θ.pace[:, 0], np.diff(firsts)))

        # The next block goes on from this one's end.
        θ.last_event_s[:] -= lengths_s
        θ.first_sample_s[:] = ((θ.first_sample_s - lengths_s) % rates.sample_s).round(5)
        # Events that share a step add up.
        dopamine = np.full(block.us.shape, np.nan)
        places = steps, np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        dopamine[places] = 0
        np.add.at(dopamine, places, responses)
        return Activity(dopamine)

    Weights, Activity = Memory, Activity


def _exp(z: float) -> float:
    """Libraries' own differ in the last bit. This is e⁻ʳ / 2ⁿ, with r between 0 and ln 2."""
    if z < -700:
        return 0.0
    n = int(-z / math.log(2))
    r, term, total = -z - n * math.log(2), 1.0, 1.0
    for power in range(1, 17):
        term *= r * (1 / power)
        total += term
    return math.ldexp(1 / total, -n)


def _power(base: float, exponent: int) -> float:
    result = 1.0
    while exponent:
        result *= base if exponent & 1 else 1.0
        base, exponent = base * base, exponent >> 1
    return result


def _rate(first: float, last: float, n: float) -> float:
    """α at event n, from 1."""
    return last + (first - last) * _exp(-0.1 * n) if first else last


def _sample_after(time_s: float, first_s: float, Δs: float) -> int:
    """A sample at the very time of an event is after it, however the times were rounded."""
    return math.ceil((time_s - first_s) / Δs - 1e-3)


@compiled(_exp, _power, _rate, _sample_after)
def respond(memory: Memory, settings: Settings, events: Events, memories_s: Array) -> Array:
    """Dopamine at each event, given T at each. The memory changes in place."""
    dopamine = np.zeros(len(events.types))
    N = memory.trace.shape[1]
    reward, omission, C = N - 2, N - 1, np.empty((N, N))
    for net in range(len(memory.trace)):
        E, D, S = memory.trace[net], memory.recency[net], memory.sampled_trace[net]
        B, count, target = memory.baseline[net], memory.counts[net], memory.targets[net]
        M, R, A = memory.mean_trace[net], memory.causal_weights[net], memory.adjusted[net]
        unsampled, first_s = memory.unsampled[net], memory.first_sample_s[net]
        w, θ, α_R = settings.w[net], settings.θ[net], settings.α_R[net]
        T, α, k, Δs = (
            memory.pace[net, 0],
            memory.pace[net, 1],
            memory.pace[net, 2],
            settings.Δs[net],
        )
        if settings.β[net] > θ:
            target[reward] = 1

        for n in range(events.firsts[net], events.firsts[net + 1]):
            c, m, last_s = events.types[n], events.magnitudes[n], memory.last_event_s[net]
            now_s = max(events.times_s[n], last_s)
            sample = _sample_after(now_s, first_s, Δs)

            # The baseline takes its q samples since the last event, at that event's T and α.
            if memory.events[net]:
                q, g = sample - _sample_after(last_s, first_s, Δs), _exp(-Δs / T)
                b = k * _rate(settings.first_α[net], α, memory.events[net])
                # The samples after the first come to a closed form, so a long gap costs no more.
                r, f = max(q - 1, 0), 1 - b
                gr, fr = _power(g, r), _power(f, r)
                close = abs(g - f) * r < 1e-6
                inflow = b * r * (gr + fr) / 2 if close else b * g * (gr - fr) / (g - f)
                for i in range(N):
                    S[i] *= g
                    if q > 0:
                        S[i] += unsampled[i] if i != omission or memory.awake[net] else 0.0
                        unsampled[i] = 0
                    B[i] += b * (S[i] - B[i])
                    B[i], S[i] = fr * B[i] + inflow * S[i], gr * S[i]
            T = memories_s[n]
            unsampled[c] += _exp(-max(first_s + sample * Δs - now_s, 0.0) / T)
            memory.events[net] += 1
            memory.last_event_s[net] = now_s
            if c == omission and not memory.awake[net]:
                A[:] = 0
                continue

            # 1, 2. The traces decay, and take in this event.
            count[c] += 1
            decay = _exp(-(now_s - last_s) / T)
            for i in range(N):
                E[i], D[i] = E[i] * decay, D[i] * decay
            E[c], D[c] = E[c] + 1, 1

            # 3. M[:, c] += α·(E − M[:, c]), if this event is meaningful
            if target[c]:
                a = _rate(settings.first_α[net], α, memory.events[net])
                for i in range(N):
                    M[i, c] += a * (E[i] - M[i, c])

            # 4. P[i, j] = M[i, j] − B[i]     Q[i, j] = P[i, j]·B[j]/B[i]     C = w·Q + (1 − w)·P
            # 5. A type that has not occurred has no contingency and no causal weight.
            for i in range(N):
                for j in range(N):
                    P = M[i, j] - B[i]
                    Q = 0.0 if B[i] / T < settings.ρ[net] else P * B[j] / B[i]
                    C[i, j] = w * Q + (1 - w) * P
                    if not (count[i] and count[j]):
                        C[i, j] = R[i, j] = 0

            # 6. h is a cause of i if C[h, i] > θ
            # 7. A[i, :] = C[i, :] ∘ R[i, :] − Σ over causes h of i of D[h]·A[h, :], in place
            R[c, c], A[c] = m, 0
            for i in range(N):
                for j in range(N):
                    A[i, j] = C[i, j] * R[i, j]
                for h in range(N):
                    if h != i and C[h, i] > θ:
                        if i == reward == c:
                            memory.awake[net] = 1
                        for j in range(N):
                            A[i, j] -= D[h] * A[h, j]

            # 8. Dopamine = Σ A[c, j], over the meaningful j
            for j in range(N):
                dopamine[n] += A[c, j] if target[j] else 0.0
            if not np.isnan(events.clamps[n]):
                dopamine[n] = events.clamps[n]
            if c == omission:
                R[omission, reward], target[omission] = R[reward, reward], 1

            # 9. An event becomes meaningful, for good, once dopamine + β > θ
            if dopamine[n] + (settings.β[net] if c == reward else 0.0) > θ:
                target[c] = 1

            # 10. The causal weights move toward the magnitude; or, after a dip, those of its causes
            # shrink, each by its share of u = D / count.
            total = 0.0
            for i in range(N):
                total += D[i] / count[i] if i != c and C[i, c] > θ else 0.0
            for i in range(N):
                if dopamine[n] >= 0:
                    R[i, c] += α_R * (m - R[i, c])
                elif i != c and C[i, c] > θ and total:
                    R[i, c] *= 1 - α_R * D[i] / count[i] / total
    return dopamine


def _jitter(key: Any, number: Any) -> float:
    """Twelve uniform numbers sum to a nearly normal one, with no function that CPUs differ in."""
    total = -6.0
    for draw in range(12):
        total += (mix(mix(key, number), np.uint64(draw)) >> np.uint64(11)) * 2.0**-53
    return _JITTER_S * total


@compiled(mix, _jitter)
def _find_events(
    block: Block, omissions: Any, step_s: Array, seeds: Array, events_before: Array
) -> tuple[Array, ...]:
    """Each network's first event; each event's step, type, time and magnitude; each block's length.

    A cue is one event, at its onset. Of simultaneous events, all but the first are jittered.
    """
    cs, us, cues = block.cs, block.us, block.cs.shape[1]
    firsts, lengths_s = np.zeros(len(seeds) + 1, np.int64), np.zeros(len(seeds))
    most = np.count_nonzero(us) + np.count_nonzero(block.omitted) + np.count_nonzero(cs)
    steps, types = np.empty(most, np.int64), np.empty(most, np.int64)
    times_s, magnitudes, n = np.empty(most), np.empty(most), 0
    for net in range(len(seeds)):
        skipped, key = 0.0, np.uint64(seeds[net] * 2**24)
        for t in range(block.steps[net]):
            skipped += block.skipped[t, net]
            before = n
            for c in range(cues + 2):
                if c < cues:
                    occurs = cs[t, c, net] and not (t and cs[t - 1, c, net])
                else:
                    occurs = (
                        us[t, net] != 0 if c == cues else omissions and block.omitted[t, net] > 0
                    )
                if not occurs:
                    continue
                time_s, place = (t + skipped) * step_s[net], n
                if n > before:
                    time_s += _jitter(key, np.uint64(events_before[net] + n - firsts[net]))
                while place > firsts[net] and times_s[place - 1] > time_s:
                    place -= 1
                    steps[place + 1], types[place + 1] = steps[place], types[place]
                    times_s[place + 1], magnitudes[place + 1] = times_s[place], magnitudes[place]
                steps[place], types[place], times_s[place] = t, c, time_s
                magnitudes[place], n = us[t, net] if c == cues else 0.0, n + 1
        firsts[net + 1], lengths_s[net] = n, (block.steps[net] + skipped) * step_s[net]
    return firsts, steps[:n], types[:n], times_s[:n], magnitudes[:n], lengths_s
