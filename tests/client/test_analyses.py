import json

import numpy as np
import pytest
import xarray as xr

from lstmtd import analyses, checks, paper
from lstmtd.paper.report import write_report
from rigs import ROOT

T = np.arange(-5, 31) / 10
CLIMB = T.clip(0, 0.9)


def dataset(trials, **signals):
    """`trials` maps names to (CS duration, US time); signals are [trial][network][time]."""
    cs = [((T >= 0) & (off - 0.01 > T))[:, None] for off, _ in trials.values()]
    variables = {"cs": (("trial", "time", "cue"), cs)}
    variables["us"] = ("trial", "time"), [at == T for _, at in trials.values()]
    for name, values in signals.items():
        variables[name] = ("trial", "network", "time", "cell")[: np.ndim(values)], values
    networks = list("abcd")[: np.shape(values)[1]]
    return xr.Dataset(variables, {"trial": list(trials), "time": T, "network": networks})


def expecting(*times):
    """A prediction that is high on the step before each time."""
    return 0.1 + 0.8 * np.isin((T + 0.1).round(1), times)


def test_ramps_have_their_slopes_and_shapes():
    cells = [3 * CLIMB, -2 * CLIMB, 1 - np.exp(-8 * CLIMB), CLIMB**3, 0 * T + 4, np.sin(7 * CLIMB)]
    table = analyses.ramps(dataset({"normal": (1.1, 1)}, cell_state=[[np.transpose(cells)]]))
    assert table.slope_per_s.tolist()[:2] == pytest.approx([3, -2])
    assert table.r_squared.tolist()[:2] == pytest.approx([1, 1])
    assert table["shape"].tolist() == [
        "linear", "linear", "saturating", "accelerating", "flat", "non-monotonic",
    ]  # fmt: skip


def test_the_leading_cell_is_the_one_that_the_cue_moves():
    networks = [np.transpose([9 * T, -2 * CLIMB]), np.transpose([CLIMB, 0.5 * CLIMB])]
    leading = analyses.leading_cells(dataset({"normal": (1.1, 1)}, cell_state=[networks]))
    assert leading.cell.to_dict() == {"a": 1, "b": 0}


def test_expected_times_and_what_they_are_locked_to():
    short = [expecting(1.0, 2.0), expecting(1.0), expecting(0.7), expecting(-0.2)]
    long = [expecting(1.5), expecting(1.0), expecting(0.9), expecting(1.5)]
    data = dataset({"omission": (0.2, None), "long_cs": (0.7, None)}, prediction=[short, long])
    np.testing.assert_array_equal(analyses.expected_time(data), [1, 1, 0.7, np.nan])
    np.testing.assert_array_equal(analyses.offset_locking(data), [1, 0, 0.4, np.nan])
    assert analyses.keeps_time(data, "omission", 1).tolist() == [True, True, False, False]


def test_a_second_reward_is_one_expected_after_the_first():
    data = dataset({"long_cs": (3, 1)}, prediction=[[expecting(1.0), expecting(1.0, 2.4)]])
    np.testing.assert_array_equal(analyses.second_reward(data), [np.nan, 2.4])
    with pytest.raises(ValueError, match="trial 'omission'"):
        analyses.expected_time(data)


def test_the_dopamine_matrix_is_of_medians():
    def responding(a, b):
        bursts = [[size * (T == 1) + 0.5 * (T == 0) for size in (x, x, 99)] for x in (a, b)]
        return dataset({"trace": (0.2, 1), "delay": (1.1, 1)}, dopamine=bursts)

    probes = {"trace": responding(1, 2), "delay": responding(3, 4)}
    assert analyses.dopamine_matrix(probes).to_numpy().tolist() == [[1, 2], [3, 4]]
    assert (analyses.dopamine_matrix(probes, at="cue") == 0.5).all(axis=None)


@pytest.mark.parametrize(
    ("successes", "verdict"),
    [([90, 90], "reproduced"), ([90, 55], "partly"), ([10, 55], "not reproduced")],
)
def test_a_verdict_follows_from_the_intervals(successes, verdict):
    made = [paper.Check("", "", checks.proportion(k, 100), checks.above(0.5)) for k in successes]
    made.append(paper.Check("", "", checks.median([])))
    assert paper.Finding(0, "", "", "", made, None).verdict == verdict


def test_differences_have_their_intervals():
    newcombe = checks.share_difference(checks.proportion(56, 70), checks.proportion(48, 80))
    assert newcombe == pytest.approx((0.2, 0.0524, 0.3339, 150), abs=1e-4)
    shift = checks.median([*range(100, 201), np.nan], minus=range(101))
    assert (shift.value, shift.n) == (100, 202)
    assert 80 < shift.low < 92 < 108 < shift.high < 120


def test_claims_two_to_four_on_a_small_population(plain_lab, tmp_path):
    study = paper.Study(plain_lab, networks=32, sizes=[2], progress=False)
    found = [paper.RECIPES[number](study) for number in (2, 3, 4)]
    page = write_report(found, study, tmp_path).read_text()
    two, three, four = json.loads((tmp_path / "results.json").read_text())["claims"]
    assert len(study.runs) == 3
    assert (page.count("data:image/png"), page.count("http:") + page.count("https:")) == (3, 0)

    # An independent prototype gives 1.5 s for claim 3, and 1.2 s and 2.4 s for claim 4.
    assert (three["verdict"], four["verdict"]) == ("reproduced", "reproduced")
    times = [three["checks"][1], four["checks"][1], four["checks"][3]]
    for check, expected in zip(times, (1.5, 1.2, 2.4), strict=True):
        assert check["low"] - 0.1 <= expected <= check["high"] + 0.1

    # Claim 2: on the other paradigm's trial, the cue still bursts and the reward is a surprise.
    for own, other in ("trace", "delay"), ("delay", "trace"):
        crossed = analyses.dopamine_responses(study.probe(own, 2, [other]), other).median()
        assert crossed.tolist() == pytest.approx([0.6, 1.0], abs=0.25)
    assert page.count('class="fails"') == [check["passed"] for check in two["checks"]].count(False)


@pytest.mark.system
def test_the_whole_report(rig):
    rig.serve()
    rig.output("reproduce", "--out", "report")
    claims = json.loads((rig.folder / "report/results.json").read_text())["claims"]
    rows = (ROOT / "docs/reproduction.md").read_text().splitlines()
    assert [claim["claim"] for claim in claims] == list(range(1, 9))
    for claim in claims:
        assert any(
            row.startswith(f"| {claim['claim']}.") and f"| {claim['verdict']} " in row
            for row in rows
        )
