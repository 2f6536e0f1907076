"""Each finding's rule, on signals that are built to pass it and to fail it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from lstmtd import specs
from lstmtd.scorecard import Group, load
from lstmtd.scorecard.report import draw
from lstmtd.scorecard.scoring import Cell
from lstmtd_model.measures.probe_trials import resolve_trials

FINDINGS = {int(item.key): item for item in load()}
NETWORKS, TIMES, TRIAL = 16, np.arange(-5, 200) / 10, np.arange(1, 1001)
VOLUMES, DELAYS = (0.1, 0.3, 1.2, 2.5, 5, 10, 20), (1.2, 1.6, 2, 2.4, 2.8)
GAPS = 3 + 20 * np.random.default_rng(1).random(1000)


def groups_of(finding, signals, level=0.0, noise=0.002):
    """A group for each condition of the design. `signals` has the last ones'.

    Each has dopamine by (trial, time), by a column of the trials, or as the heat map's peak.
    """
    design, random, groups = specs.load(finding.design), np.random.default_rng(0), []
    tasks = [task for phase in specs.tasks(design.chain) for _, task in phase]
    for task, given in zip(tasks, [{}] * (len(tasks) - len(signals)) + signals, strict=True):
        names = list(design.probe.trials or task.design.types)
        if len(groups) == len(tasks) - 1:
            assert len(resolve_trials(design.probe, task)) == len(names)
        names = [getattr(item, "name", item) for item in names]
        values = level + random.normal(0, noise, (len(names), NETWORKS, len(TIMES)))
        probe = xr.DataArray(values, {"trial": names, "network": range(NETWORKS), "time": TIMES})
        columns = {
            "block": TRIAL,
            "start_s": GAPS,
            "dopamine_at_cue": level,
            "dopamine_at_reward": level,
        }
        maps = np.full((100, len(TIMES)), level)
        for key, value in given.items():
            if key == "peak":
                maps[range(100), np.searchsorted(TIMES, value)] = 0.1
            elif isinstance(key, str):
                columns[key] = value
            else:
                probe.loc[key[0], :, key[1]] += value
        table = pd.concat(pd.DataFrame(columns | {"network": k}) for k in range(NETWORKS))
        table[["dopamine_at_cue", "dopamine_at_reward"]] += random.normal(0, noise, (len(table), 2))
        group = Group(None, 0, design.probe)
        group.probe, group.trials = xr.Dataset({"dopamine": probe}), table
        own = SimpleNamespace(
            time_s=TIMES, last_trial=TRIAL[9::10], maps={"": SimpleNamespace(dopamine=maps)}
        )
        group.heat_maps = [own] * NETWORKS
        groups.append(group)
    return groups


def verdict(number, signals, **options):
    with np.errstate(all="ignore"):
        return Cell(FINDINGS[number].judge(groups_of(FINDINGS[number], signals, **options))).verdict


def probability(cue, reward):
    odds = 0, 0.25, 0.5, 0.75, 1
    return {(f"p = {p}", time): of(p) for p in odds for time, of in ((0, cue), (2, reward))}


def by_delay(values, at_reward):
    return {(f"{d} s", d * at_reward): v for d, v in zip((2, 4, 8, 16), values, strict=True)}


def by_size(cued):
    return {
        (f"{k} {v}", 1.5): f(v / 20)
        for v in VOLUMES
        for k, f in (("cued", cued), ("uncued", float))
    }


def variable(rewards, cue=0.5):
    own = {(f"Reward at {d:g} s", d): r for d, r in zip(DELAYS, rewards, strict=True)}
    return own | {("Reward at 2 s", 0): cue}


def at_cue(*responses, trial="A"):
    return [{(trial, 0): response} for response in responses]


def learning(*halfway):
    return [{"dopamine_at_cue": 0.5 * (trials <= TRIAL)} for trials in halfway]


def rising(trials):
    return 1 - np.exp(-TRIAL / trials)


SIZES = {
    "small at 50%": 0.05,
    "medium at 50%": 0.15,
    "medium": 0.3,
    "large at 50%": 0.5,
    "large": 1,
}
FALLING = 0.2, 0.15, 0.1, 0.05, 0
# For each finding: signals that pass it, and changes to the last group of which each must fail it.
CASES = {
    1: (
        [{("normal", 0): 0.6, ("normal", 1): 0.5, ("unexpected", 1): 1}],
        [{("normal", 1): 0.95}, {("normal", 0): 0.05}, {"dopamine_at_cue": 0.6}],
    ),
    2: (
        [{("omission", 1.1): -0.4}],
        [{("omission", 1.1): -0.05}, {("omission", 1.1): 0, ("omission", 2): -1}],
    ),
    3: (
        [{("late", 1): -0.5, ("late", 1.5): 0.8, ("normal", 1): 0.2}],
        [{("late", 1): 0}, {("late", 1.5): 0.2}],
    ),
    4: (
        [{("early", 0.5): 0.8, ("omission", 1): -0.8, ("early", 1): -0.1}],
        [{("early", 1): -0.6}, {("early", 0.5): 0}, {("omission", 1): 0, ("early", 1): 0.1}],
    ),
    5: (
        [probability(lambda p: p / 2, lambda p: 1 - p)],
        [
            probability(lambda p: p / 2, lambda p: p < 1),
            probability(lambda p: p > 0, lambda p: 1 - p),
        ],
    ),
    6: (
        [
            {(n, 0): v for n, v in SIZES.items()}
            | {("uncued large", 2): 1, ("uncued small", 2): 0.1}
        ],
        [
            {("medium", 0): 1},
            {("large at 50%", 0): 1},
            {("small at 50%", 0): 0.5},
            {("uncued small", 2): 1},
        ],
    ),
    7: (
        [by_delay((0.6, 0.4, 0.2, 0.1), False)],
        [by_delay((0.6, 0, 0, 0), False), by_delay((0.66, 0.64, 0.62, 0.6), False)],
    ),
    8: (
        [by_delay((0.3, 0.4, 0.5, 0.6), True) | {("unexpected", 2): 1}],
        [by_delay((0, 0, 0, 0), True), by_delay((1, 1.1, 1.2, 1.3), True)],
    ),
    9: (
        [
            {
                "dopamine_at_cue": rising(100) / 2,
                "dopamine_at_reward": 1 - rising(200),
                ("first only", 4): 0.5,
            }
        ],
        [{"dopamine_at_reward": 1 - rising(20)}, {("first only", 4): 0}, {"dopamine_at_cue": 0}],
    ),
    10: (
        [{("Y alone", 0): 0.3, ("X alone", 0): 0.05, ("X alone", 2): 1, ("Y alone", 2): 0.5}],
        [{("X alone", 0): 0.3}, {("X alone", 2): 0.5}],
    ),
    11: (
        [{("A", 0): 0.5, ("X alone", 0): -0.3, ("AX rewarded", 2): 1}],
        [{("X alone", 0): 0}, {("Y alone", 0): -0.3}, {("AX rewarded", 2): 0}, {("A", 0): 0}],
    ),
    12: ([by_size(lambda size: size - 0.2)], [by_size(lambda size: size / 2), by_size(float)]),
    13: (
        [variable(FALLING), {}],
        [variable(FALLING[::-1]), variable([0.2] * 5), variable(FALLING, 0)],
    ),
    14: (
        [variable((0.2, 0.17, 0.18, 0.28, 0.65))],
        [variable(FALLING), variable(FALLING[::-1], 0)],
    ),
    15: ([*at_cue(0.2, 0.05), {}], at_cue(0.18, 0.3)),
    16: (
        [{"peak": np.linspace(2.7, 0.3, 100), ("normal", 0): 0.4}],
        [{"peak": np.repeat([3, 0], 50)}, {"peak": np.linspace(0.3, 2.7, 100)}, {("normal", 0): 0}],
    ),
    17: (at_cue(0.2, 0.05, 0.15), at_cue(0.06, 0)),
    18: (
        [{"dopamine_at_reward": rising(200) + GAPS / 100}],
        [
            {"dopamine_at_reward": r}
            for r in (rising(200) - GAPS / 100, 1 - rising(200) + GAPS / 100)
        ],
    ),
    19: (at_cue(0.5, 0.45, trial="plus"), at_cue(0.2, 0.9, trial="plus")),
    20: (learning(200, 100, 20, 10), learning(900, 2000)),
}
CHANGED_GROUP = {13: 0, 15: 1}


def test_every_finding_has_cases():
    assert list(CASES) == list(FINDINGS) == list(range(1, 21))
    assert [number for number, item in FINDINGS.items() if item.contested] == [16, 17, 18, 19, 20]


@pytest.mark.parametrize("number", CASES)
def test_a_rule_passes_the_finding_and_fails_each_departure_from_it(number):
    signals, changes = CASES[number]
    assert verdict(number, signals) == "pass"
    for change in changes:
        changed, place = list(signals), CHANGED_GROUP.get(number, -1)
        changed[place] = changed[place] | change
        assert verdict(number, changed) == "fail", change
    assert draw(FINDINGS[number].judge(groups_of(FINDINGS[number], signals)).plot).axes[0].lines


@pytest.mark.parametrize("number", CASES)
def test_no_rule_passes_a_flat_signal_or_noise(number):
    for level, noise in (0, 0), (1, 0), (0, 0.05), (np.nan, 0):
        assert verdict(number, [], level=float(level), noise=noise) == "fail", (level, noise)


def test_learning_in_a_fixed_number_of_trials_fails_the_spacing():
    assert verdict(20, learning(50, 50, 50, 50)) == "fail"
