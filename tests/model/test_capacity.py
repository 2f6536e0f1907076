from hypothesis import given
from hypothesis import strategies as st

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.statistics import median_of_counts, wilson
from lstmtd_model.studies.capacity import SearchPlan, resolve_search

SPEC = {"task": {"paradigm": "delay"}, "search": {"repeats": 2, "max_interval_s": 2.9}}
PLAN = SearchPlan.of(resolve_search(Spec.model_validate(SPEC)))


@given(st.lists(st.booleans(), min_size=20, max_size=20), st.randoms(use_true_random=False))
def test_a_search_ends_at_its_fifth_failure_in_whatever_order_results_come(truth, random):
    seen, undecided = [], []
    while (due := PLAN.due(seen)) or undecided:
        undecided += due
        seen += [False] * len(due)
        interval = undecided.pop(random.randrange(len(undecided)))
        seen[interval] = truth[interval]
    failures = [interval for interval, success in enumerate(truth) if not success]
    assert seen == truth[: failures[4] + 1 if len(failures) >= 5 else 20]


def test_each_repeat_and_interval_has_twenty_fresh_networks():
    specs = [
        PLAN.point(series, interval).condition.spec for series in (0, 1) for interval in (0, 3)
    ]
    assert len({spec.seed for spec in specs}) == 4
    assert [spec.task.cs_duration_s for spec in specs] == [1.1, 1.4, 1.1, 1.4]
    assert {(spec.networks, spec.training.stop) for spec in specs} == {(20, "criterion")}


def test_statistics_have_their_textbook_values():
    assert [round(bound, 4) for bound in wilson(81, 263)] == [0.2553, 0.3662]
    assert [median_of_counts(c) for c in ({}, {3: 1}, {1: 2, 4: 2}, {9: 1, 2: 2})] == [
        None,
        3,
        2.5,
        2,
    ]
