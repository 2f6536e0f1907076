"""The kinds that have loops of their own, against plain NumPy loops of the same equations."""

import numpy as np

from benchmarks.measuring import best_of, conditions_of, kernel_seconds, one_core, row, table
from lstmtd_model import simulate
from lstmtd_model.tasks.hidden_states import REWARD
from model_rigs import drawn

GAPS = {"min_s": 2, "scale_s": 10, "max_s": 60}
TASK = {"paradigm": "trace", "interval_s": 2, "reward_probability": 0.9, "iti_s": GAPS}


def loops():
    """Belief TD and ANCCR against NumPy, and ANCCR's cost against the length of gaps."""
    table("Microseconds a trial, 30 networks", "model", "lstmtd", "NumPy", "times as fast")
    for kind, plain in ("belief", _belief), ("anccr", _anccr):
        (made,) = conditions_of(_spec(kind) | {"precision": "float64"})
        cs, us, _, ends = (
            np.concatenate(p) for p in zip(*(drawn(made, 1, b) for b in range(1, 9)), strict=True)
        )
        cs, us = cs[:, 0, 0], us[:, 0]
        first = made.sized.kind.first_weights(np.zeros((1, made.shape.weight_count)))[0].copy()
        model = made.spec.model.model_dump()
        ours = simulate(made.shape.name_weights(first), model, cs, us, task=TASK).signals[
            "dopamine"
        ]
        np.testing.assert_allclose(plain(made, cs, us), ours[np.isfinite(ours)], atol=1e-9)
        with one_core():
            theirs = best_of(10, lambda: plain(made, cs, us)) / ends.sum() * 1e6  # noqa: B023
        row(kind, own := _microseconds(_spec(kind)), theirs, theirs / own)

    table("ANCCR, microseconds a trial", "gaps, s", "lstmtd")
    for gap_s in 10, 100, 3600:
        row(gap_s, _microseconds(_spec("anccr", iti_s=[0.8 * gap_s, 1.2 * gap_s])))


def _spec(kind, **task):
    return {"task": TASK | task, "model": {"kind": kind}}


def _microseconds(spec):
    with one_core():
        seconds, made = kernel_seconds(spec, 10)
    return seconds / made.spec.networks / made.spec.training.trials * 1e6


def _belief(made, cs, us):
    hidden, model = made.sized.kind.hidden, made.spec.model
    count = len(hidden.states)
    sources = np.repeat(np.arange(count), np.diff(hidden.first_edges))
    moves = {o: np.zeros((count, count)) for o in set(hidden.observations)}
    for i, j, o, p in zip(
        sources, hidden.targets, hidden.observations, hidden.probabilities, strict=True
    ):
        moves[o][i, j] += p
    was, w, dopamine = np.eye(count)[hidden.states.index(("gap", 0))], np.zeros(count), []
    for o, reward in zip((cs + REWARD * (us != 0)).tolist(), us.tolist(), strict=True):
        b = was @ moves[o]
        if not (total := b.sum()):
            b = moves[o][-1] if moves[o][-1].any() else np.eye(count)[-1]
            total = b.sum()
        b = b / total
        dopamine.append(reward + w @ (model.gamma * b - was))
        w += model.alpha_td * dopamine[-1] * was
        was = b
    return dopamine


def _anccr(made, cs, us):
    """With the closed form for the baseline, and one cue."""
    p, onsets = made.spec.model, np.diff(cs.astype(int), prepend=0) > 0
    (E, D, S, B, count, waiting), (M, R, A) = np.zeros((6, 2)), np.zeros((3, 2, 2))
    target, last, dopamine = np.array([False, True]), None, []
    g, b = np.exp(-p.sample_s / p.memory_s), p.k * p.alpha_memory
    for step in np.flatnonzero(onsets | (us != 0)).tolist():
        c, m = int(us[step] != 0), us[step]
        if last is not None:
            q = (step + 1) // 2 - (last + 1) // 2
            S = S * g + waiting * (q > 0)
            waiting *= q == 0
            B += b * (S - B)
            gr, fr = g ** max(q - 1, 0), (1 - b) ** max(q - 1, 0)
            B, S = fr * B + b * g * S * (gr - fr) / (g - 1 + b), gr * S
            decay = np.exp((last - step) / 10 / p.memory_s)
            E, D = E * decay, D * decay
        waiting[c] += np.exp(-(step % 2) / 10 / p.memory_s)
        last, D[c] = step, 1
        E[c] += 1
        count[c] += 1
        if target[c]:
            M[:, c] += p.alpha_memory * (E - M[:, c])
        P, common = M - B[:, None], B / p.memory_s >= p.least_rate_per_s
        Q = P * B / np.where(common, B, np.inf)[:, None]
        met = np.outer(count, count) > 0
        C, R = (p.prospective_weight * Q + (1 - p.prospective_weight) * P) * met, R * met
        causes = (p.threshold < C) & ~np.eye(2, dtype=bool)
        R[c, c], A[c] = m, 0
        for i in range(2):
            A[i] = C[i] * R[i] - (D * causes[:, i]) @ A
        dopamine.append(A[c] @ target)
        target[c] |= dopamine[-1] > p.threshold
        if dopamine[-1] >= 0:
            R[:, c] += p.alpha_causal * (m - R[:, c])
        elif causes[:, c].any():
            u = causes[:, c] * D / np.maximum(count, 1)
            R[:, c] *= 1 - p.alpha_causal * u / u.sum()
    return dopamine
