import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.sweep import expand, sweepable
from lstmtd_model.validation import InputError, parse
from model_rigs import condition, drawn


@pytest.mark.parametrize(("seconds", "steps"), [(0.3, 3), (0.7, 7), (1.2, 12)])
def test_decimal_intervals_are_exact(seconds, steps):
    assert condition("trace", task={"interval_s": seconds}).design.longest_interval == steps


@given(st.integers(1, 400), st.sampled_from([0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4]))
def test_whole_steps_are_accepted_and_others_name_their_neighbours(steps, step_s):
    below, above = round(steps * step_s, 6), round((steps + 1) * step_s, 6)
    assert (
        condition("delay", step_s=step_s, task={"interval_s": below}).design.longest_interval
        == steps
    )
    with pytest.raises(InputError, match=f"use {below:g} or {above:g},"):
        condition("delay", step_s=step_s, task={"interval_s": below + 0.4 * step_s})


@pytest.mark.parametrize(
    ("paradigm", "off", "blocks"), [("trace", 2, 5000), ("delay", 11, 500), ("extended", 20, 500)]
)
def test_each_paradigm_has_its_own_defaults(paradigm, off, blocks):
    made = condition(paradigm)
    (trial,) = made.design.trials
    assert (trial.spans, trial.rewards) == (((0, 0, off),), ((10, 1.0),))
    assert (made.blocks, made.block_steps, made.test_steps) == (blocks, 2400, 2400)


def test_the_2010_preset_fills_only_what_is_not_given():
    spec = condition("trace", preset=2010, model={"beta": 2}).spec
    model = spec.model
    assert (spec.step_s, spec.task.cs_duration_s, model.cells_per_block) == (0.2, 0.2, 2)
    assert (model.alpha_lstm, model.beta, model.lambda_lstm) == (0.5, 2, 0.8)


def test_derived_times_round_halves_up():
    spec = condition("delay", step_s=0.4, task={"interval_s": 4}).spec
    assert condition("delay", step_s=0.4).spec.task.interval_s == 1.2
    assert spec.task.iti_s == (4, 6)


def test_blocks_and_tests_grow_with_long_gaps():
    made = condition("delay", task={"iti_s": [60, 120]})
    assert made.block_steps == 10 * 911
    test = condition("delay", task={"iti_s": [60, 120]}, training={"block_s": made.test_steps / 10})
    assert 30 <= drawn(test, 500)[3].sum(axis=0).min() <= 35


def test_defaults_that_differ_between_conditions_stay_open():
    sweep = {"task.paradigm": ["trace", "delay"], "model.kind": ["lstm", "csc"]}
    spec, points = expand(parse(Spec, {"task": {}, "sweep": sweep}))
    assert (spec.training.blocks, spec.model.gamma, spec.task.interval_s) == (None, None, 1)
    assert [(p.condition.blocks, p.condition.spec.model.gamma) for p in points] == [
        (5000, 0.98), (5000, 0.97), (500, 0.98), (500, 0.97),
    ]  # fmt: skip
    again = expand(parse(Spec, spec.model_dump()))[1]
    assert [p.condition.spec for p in again] == [p.condition.spec for p in points]


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=4)
    | st.sampled_from([0.1, 0.5, 2, "trace", "csc", "criterion", "float64", 1e-320]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(sweepable()), anything, max_size=2), st.booleans())
def test_any_spec_resolves_or_is_refused_by_field(values, swept):
    spec = {"task": {"paradigm": "delay"}, "model": {}, "training": {}, "sweep": {}}
    for path, value in values.items():
        section, _, field = path.rpartition(".")
        if swept:
            spec["sweep"][path] = [value]
        else:
            (spec[section] if section else spec)[field] = value
    fields = None
    try:
        resolved, _ = expand(parse(Spec, spec))
    except InputError as error:
        fields = [field for field, _ in error.problems]
    assert all(fields) if fields else expand(parse(Spec, resolved.model_dump()))[0] == resolved
