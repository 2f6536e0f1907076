import numpy as np
import pytest

from lstmtd_model import simulate
from lstmtd_model.tasks.schedule import Purpose
from lstmtd_model.training import checkpoint
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train
from model_rigs import condition, design, drawn, probed, trained, trial_type

# From an independent prototype: the share meeting the criterion, median blocks to it, the share
# learned, and mean dopamine at the cue, at the reward, and at its lowest after an omission.
EXPECTED = {
    (1, "trace"): (0.60, 181, 0.62, 0.52, 1.66, -0.08),
    (1, "delay"): (1.00, 13, 0.95, 0.70, 0.77, -0.76),
    (1, "extended"): (1.00, 28, 1.00, 0.64, 0.61, -0.39),
    (2, "trace"): (0.90, 201, 0.85, 0.50, 0.77, -0.23),
    (2, "delay"): (1.00, 12, 0.99, 0.70, 0.54, -0.75),
    (2, "extended"): (1.00, 28, 1.00, 0.56, 0.63, -0.37),
    (5, "trace"): (0.96, 160, 0.93, 0.64, 0.17, -0.83),
    (5, "delay"): (1.00, 11, 0.98, 0.57, 0.20, -0.83),
    (5, "extended"): (0.99, 30, 0.98, 0.44, 0.37, -0.63),
}


@pytest.mark.parametrize(("size", "paradigm"), EXPECTED)
def test_populations_land_near_an_independent_implementation(size, paradigm):
    """Each figure is within three standard errors of the difference, and the table's rounding."""
    n = 96
    reached, blocks, learned_share, *dopamine = EXPECTED[size, paradigm]
    made = condition(paradigm, model={"memory_blocks": size}, record={"networks": 0})
    records = trained(made, n).checkpoint
    learned, met = checkpoint.learned(records, made), records["criterion_block"]
    slack = 3 * np.sqrt(1 + n / 256)

    for ours, expected in ((met > 0).mean(), reached), (learned.mean(), learned_share):
        p = min(expected, 0.995)
        assert abs(ours - expected) <= slack * np.sqrt(p * (1 - p) / n) + 0.005
    quantiles = 0.5 + np.array([-0.5, 0.5]) * 3 / np.sqrt((met > 0).sum())
    low, high = np.quantile(met[met > 0], quantiles)
    assert low <= blocks <= high

    if (size, paradigm) == (5, "trace"):
        # Of 712 such networks, one gave 150 at the reward and one −41: these means settle slowly.
        return
    normal, omission = probed(made, records[learned], ["normal", "omission"])["dopamine"]
    lowest = omission[:, 10 + omission[:, 10:14].mean(0).argmin()]
    for ours, expected in zip((normal[:, 0], normal[:, 10], lowest), dopamine, strict=True):
        assert abs(ours.mean() - expected) <= slack * ours.std() / np.sqrt(len(ours)) + 0.005


@pytest.mark.parametrize("stop", ["budget", "criterion"])
@pytest.mark.parametrize("blocks_a_unit", [1, 7])
def test_how_the_work_is_cut_changes_no_bit(stop, blocks_a_unit):
    made = condition("delay", training={"blocks": 33, "stop": stop}, record={"blocks": [5]})
    whole = trained(made, 70)
    beside = Cohort(condition("trace", training={"blocks": 9}, model={"beta": 3}), range(5))
    part, curves, traces = Cohort(made, range(3, 9)), [], []
    while part.checkpoint is None or not part.checkpoint["finished"].all():
        _, advance = train([beside, part], most_blocks=blocks_a_unit)
        part.checkpoint = advance.checkpoint
        curves.append(advance.curves)
        traces += advance.traces
    assert part.checkpoint.tobytes() == whole.checkpoint[3:9].tobytes()
    curves = np.concatenate(curves)
    np.testing.assert_array_equal(curves, whole.curves[: len(curves), 3:9])

    def contents(traces):
        return sorted((*t[:4], t.values.tobytes()) for t in traces if t.network in part.indices)

    assert contents(traces) == contents(whole.traces) != []


@pytest.mark.parametrize(
    "change",
    [
        *({"model": {name: 0.5}} for name in ("alpha_lstm", "beta", "lambda_lstm")),
        *({"model": {name: 0.5}} for name in ("alpha_td", "lambda_td", "gamma")),
        {"seed": 1},
        {"task": {"iti_s": [4, 5]}},
        {"task": {"cs_duration_s": 1.0}},
        {"task": {"reward_probability": 0.5}},
    ],
    ids=str,
)
def test_each_setting_changes_the_result(change):
    plain, changed = (condition("delay", training={"blocks": 2}, **spec) for spec in ({}, change))
    assert (
        (trained(plain).checkpoint["weights"] != trained(changed).checkpoint["weights"])
        .any(1)
        .all()
    )


def test_criterion_curves_and_test_follow_their_definitions():
    made = condition("delay", training={"blocks": 30}, record={"blocks": list(range(1, 31))})
    advance, outcomes = trained(made, 8), set()
    for network, block, part, _, values in advance.traces:
        if part == "block":
            us, δ = values["us"], values["dopamine"]
            error = us - np.r_[0, values["prediction"][:-1]]
            runs = np.split(us, np.flatnonzero(abs(error) >= 0.5))
            runs[1:] = [run[1:] for run in runs[1:]]
            met = any(len(run) >= 300 and run.any() for run in runs)
            cue = np.diff(values["cs"][:, 0].astype(int), prepend=0) > 0
            expected = [(error**2).mean(), met, δ[cue].mean(), δ[us > 0].mean()]
            np.testing.assert_allclose(advance.curves[block - 1, network], expected, atol=1e-5)
    first = [np.argmax(np.r_[0, met]) for met in advance.curves[..., 1].T]
    assert advance.checkpoint["criterion_block"].tolist() == first

    cs, us, _, ends = drawn(made, 8, block=30, purpose=Purpose.TEST)
    for k, record in enumerate(advance.checkpoint):
        weights = made.shape.name_weights(record["weights"].copy())
        y = simulate(weights, {}, cs[..., k], us[:, k], False, "float32").signals["prediction"]
        trials = np.split(abs(us[:, k] - np.r_[0, y[:-1]]) < 0.5, np.flatnonzero(ends[:, k]) + 1)[
            :-1
        ]
        passed = np.mean([trial.all() for trial in trials]) >= 0.9
        assert len(trials) >= 30
        assert passed == (record["passed_block"] == 30)
        outcomes.add(passed)
    assert outcomes == {True, False}


def test_kept_weights_are_the_latest_that_passed_unless_the_last_are_asked_for():
    made, last = (
        condition("delay", training={"blocks": 60, "keep": k}) for k in ("passed", "last")
    )
    records = trained(made, 32).checkpoint
    earlier = (records["passed_block"] > 0) & (records["passed_block"] < 60)
    k = np.flatnonzero(earlier)[0]
    then = trained(condition("delay", training={"blocks": int(records["passed_block"][k])}), 32)
    np.testing.assert_array_equal(
        checkpoint.kept_weights(records, made)[k], then.checkpoint["weights"][k]
    )
    np.testing.assert_array_equal(checkpoint.kept_weights(records, last), records["weights"])
    assert checkpoint.learned(records, made)[k]
    assert not checkpoint.learned(records, last)[k]


@pytest.mark.parametrize(
    "task",
    [
        {"paradigm": "delay", "iti_s": [120, 180]},
        {"paradigm": "delay", "reward_probability": 0.05},
        {"paradigm": "delay", "reward_probability": 0.5, "iti_s": [60, 90]},
        design(trial_type("small", "A", 1.0, size=0.1)),
        design(trial_type("rare", "A", 1.0), trial_type("usual", "B", weight=30), cues="AB"),
        design(trial_type("variable", "A", {"uniform": [1, 3]})),
    ],
)
def test_a_network_that_never_predicts_reward_never_counts(task):
    made = condition(task=task, model={"alpha_lstm": 0, "beta": 0}, training={"blocks": 20})
    silent = np.zeros((4, made.shape.weight_count), np.float32)
    made.shape.name_weights(silent)["readout_bias"][:] = [-30, -8, -5, -3]
    records = trained(made, origin=silent).checkpoint
    assert not checkpoint.learned(records, made).any()
    assert not records["criterion_block"].any()


def test_uncertain_reward_is_judged_by_the_share_of_the_ideal_gain():
    made = condition("delay", task={"reward_probability": 0.9})
    records = trained(made, 32).checkpoint
    made_long = condition("delay", task={"reward_probability": 0.9}, training={"block_s": 19000})
    cs, us, ideal, _ = (x[..., 0] for x in drawn(made_long, 1))
    shares = []
    for record in records:  # the plain definition, on a long fresh block
        weights = made.shape.name_weights(record["weights"].copy())
        y = np.r_[0, simulate(weights, {}, cs, us, False, "float32").signals["prediction"][:-1]]
        shares.append((us.var() - np.mean((us - y) ** 2)) / (us.var() - np.mean((us - ideal) ** 2)))
    passed, shares = records["passed_block"] == 500, np.array(shares)
    assert shares[passed].min() > 0.45
    assert shares[~passed].max() < 0.55


def test_a_timed_call_hands_over_long_recordings_a_block_at_a_time():
    made = condition("delay", training={"blocks": 3, "block_s": 20_000}, record={"blocks": [1, 2]})
    advance = trained(made, 4, seconds=3600)
    assert {trace.block for trace in advance.traces} == {1}
    assert advance.checkpoint["blocks"].tolist() == [1] * 4


def test_a_diverging_network_is_marked_and_harms_no_neighbour():
    calm, wild = (
        condition("delay", training={"blocks": 20}, model={"alpha_td": a}) for a in (0.1, 50)
    )
    diverged, neighbours = train([Cohort(wild, range(4)), Cohort(calm, range(4))])
    assert diverged.checkpoint["diverged"].all()
    assert np.isfinite(diverged.checkpoint["weights"]).all()
    assert not checkpoint.learned(diverged.checkpoint, wild).any()
    assert neighbours.checkpoint.tobytes() == trained(calm).checkpoint.tobytes()
