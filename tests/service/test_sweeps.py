import numpy as np
import pytest

import lstmtd
from lstmtd.paper.searches import RATES, grid_spec
from rigs import fingerprint, train, until

SEARCH = {
    "task": {"paradigm": "delay"},
    "model": {"memory_blocks": 1},
    "training": {"blocks": 40},
    "search": {"repeats": 2, "increment_s": 0.3},
}


def test_a_ranking_pools_and_orders_conditions(lab):
    axes = {"model.beta": [0, 1], "task.paradigm": ["delay", "extended"]}
    run = train(lab, {"task": {}, "training": {"blocks": 60, "stop": "criterion"}, "sweep": axes})
    networks = run.networks()
    stopped = networks[networks.criterion_block.notna()]
    assert (stopped.blocks == stopped.criterion_block).all()
    best = run.ranking("model.beta").iloc[0]
    blocks = networks.query("condition >= 2").criterion_block.dropna()
    assert (best["model.beta"], best.networks, best.success_rate) == (1, 60, len(blocks) / 60)
    assert best.median_blocks_to_criterion == np.median(blocks)
    assert best.success_low < best.success_rate <= best.success_high
    with pytest.raises(lstmtd.InvalidInput, match=r"did you mean 'model\.beta'"):
        run.ranking("beta")


def test_the_papers_whole_grid_is_admitted_and_readable_while_it_runs(lab):
    spec = grid_spec(30, (1, 2, 5), alpha_lstm=RATES, beta=RATES, lambda_lstm=RATES)
    run = lab.submit(spec | {"training": {"stop": "criterion", "blocks": 20}})
    ranking = until(lambda: (r := run.ranking(["model.beta"])).networks.any() and [r])[0]
    assert (ranking.networks + ranking.pending).sum() == lab.estimate(spec).networks == 138_240
    assert ranking.pending.any()
    assert run.plot_heat_map().axes[0].get_xlabel() == "beta"
    run.delete()


def test_a_capacity_search_stops_at_its_fifth_failure_whatever_the_workers(lab, rig):
    run = train(lab, SEARCH)
    summary = run.summary()
    for repeat, found in run.capacities().set_index("repeat").iterrows():
        intervals = summary[summary["repeat"] == repeat].set_index("task.interval_s")
        assert intervals.index.tolist() == [round(1 + 0.3 * k, 1) for k in range(len(intervals))]
        assert (intervals.finished == 20).all()
        failed = intervals.reached_criterion == 0
        assert (failed.sum(), failed.iloc[-1], found.ended_by) == (5, True, "failures")
        assert found.capacity_s == intervals.index[~failed].max()
    alone = rig.serve(workers=1, unit_s=0.01).lab
    assert fingerprint(alone, train(alone, SEARCH)) == fingerprint(lab, run)


def test_a_search_that_meets_its_bound_says_so(lab):
    run = train(lab, SEARCH | {"search": {"max_interval_s": 1.1}})
    assert run.capacities().to_dict("records") == [
        {"repeat": 0, "capacity_s": 1.1, "ended_by": "max_interval"}
    ]
