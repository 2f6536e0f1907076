import json

import numpy as np
import pytest

from lstmtd_model import simulate
from lstmtd_model.kinds.anccr import Events, Memory, Settings, respond
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.phases import inherit
from lstmtd_model.studies.sweep import expand
from lstmtd_model.validation import parse
from model_rigs import condition, design, probed, trained, trial_type
from rigs import ROOT

ANCCR = {"kind": "anccr"}
EXACT = {"rtol": 0, "atol": 1e-9}


@pytest.mark.parametrize("name", ["burke", "omission", "serial"])
def test_it_matches_the_authors_program(name):
    file = json.loads((ROOT / f"tests/reference/anccr_{name}.json").read_text())
    given, events = file["parameters"], file["events"]
    own, count = len(file["types"]), len(events["type"])
    size = file["types"].index("reward") + 2
    shapes = [(size,)] * 7 + [(size, size)] * 3 + [()] * 4 + [(3,), ()]
    memory = Memory(*(np.zeros((1, *shape)) for shape in shapes))
    alpha = (
        given["alpha"] if isinstance(given["alpha"], dict) else {"first": 0, "last": given["alpha"]}
    )
    memories_s, clamps = np.broadcast_to(given["T_s"], count).astype(float), np.full(count, np.nan)
    for event, value in events.get("clamp", ()):
        clamps[event] = value
    values = [given[key] for key in ("w", "threshold", "alpha_r")]
    values = alpha["first"], *values, max(given["beta"]), given["least_rate"], given["sample_s"]
    settings = Settings(*np.array(values, float)[:, None])
    columns = np.array(events["type"]), *np.array([events["time_s"], events["magnitude"]]), clamps

    dopamine, snapshots = [], {item["event"]: item for item in file["snapshots"]}
    for n in range(count):
        memory.pace[0] = memories_s[max(n - 1, 0)], alpha["last"], given["k"]
        one = Events(np.array([0, 1]), *(column[n : n + 1] for column in columns))
        dopamine += [*respond(memory, settings, one, memories_s[n : n + 1])]
        if expected := snapshots.pop(n, None):
            np.testing.assert_allclose(memory.baseline[0, :own], expected["B"], **EXACT)
            np.testing.assert_allclose(memory.mean_trace[0, :own, :own], expected["M"], **EXACT)
            np.testing.assert_allclose(memory.adjusted[0, :own, :own], expected["A"], **EXACT)
    np.testing.assert_allclose(dopamine, file["dopamine"], **EXACT)
    assert not snapshots


def first_weights(made):
    return made.shape.name_weights(
        made.sized.kind.first_weights(np.full((1, made.shape.weight_count), 0.5))[0].copy()
    )


def test_the_2026_preset_gives_the_authors_dopamine_from_steps():
    file = json.loads((ROOT / "tests/reference/anccr_burke.json").read_text())
    task = design(trial_type("a", "A", 1.25, off_s=0.25), iti_s=[62.95, 62.95])
    made = condition(task=task, model=ANCCR | {"preset": 2026}, step_s=0.05, precision="float64")
    model = made.spec.model
    assert (model.alpha_memory, model.k) == pytest.approx(
        [file["parameters"][k] for k in ("alpha", "k")]
    )

    # The reference's times are 13 ms past our steps, and so are the baseline's samples.
    steps = np.rint((np.array(file["events"]["time_s"]) - 0.013) / 0.05).astype(int)
    cs, us = np.zeros((2, steps[-1] + 1))
    cs[steps[0::2]], us[steps[1::2]] = 1, 1
    weights = first_weights(made) | {"first_sample_s": np.array(-0.013)}
    dopamine = simulate(weights, model.model_dump(), cs, us, step_s=0.05).signals["dopamine"]
    np.testing.assert_allclose(dopamine[steps], file["dopamine"], atol=1e-7)
    assert np.isnan(np.delete(dopamine, steps)).all()


def test_blocks_and_skipped_silences_change_nothing():
    task = design(
        trial_type("a", "A", 3.0, probability=0.8), iti_s=[20, 40], background_rewards_per_s=0.01
    )
    model = ANCCR | {"omissions": True, "k": 0.1, "threshold": 0.3}
    record = {"networks": 1, "blocks": list(range(1, 11)), "trials": 0, "each_trial": 200}
    training = {"trials": 200, "block_s": 660}
    made = condition(task=task, model=model, training=training, record=record, precision="float64")
    advance = trained(made, 1)
    blocks = [part.values for part in sorted(advance.traces, key=lambda part: part.block)]
    kept = advance.trials.responses
    starts = np.cumsum([0, *map(len, blocks)])[kept["block"] - 1] + kept["step"]
    whole = np.concatenate(blocks)
    np.testing.assert_allclose(whole["dopamine"][starts + 30], kept["dopamine"][:, 1], atol=1e-6)
    assert kept["dopamine"][whole["us"][starts + 30] == 0, 1].any()

    made = condition(task=task, model=ANCCR, training=training, record=record, precision="float64")
    whole = np.concatenate(
        [p.values for p in sorted(trained(made, 1).traces, key=lambda p: p.block)]
    )
    at_once = simulate(first_weights(made), made.spec.model.model_dump(), whole["cs"], whole["us"])
    np.testing.assert_allclose(whole["dopamine"], at_once.signals["dopamine"], atol=1e-9)


@pytest.mark.parametrize(("k", "cue", "reward"), [(0.01, 0.69, 0.18), (1.0, 0.79, 0.52)])
def test_k_sets_the_late_responses(k, cue, reward):
    task = design(trial_type("a", "A", 3.0), iti_s={"min_s": 0.1, "scale_s": 30, "max_s": 300})
    kept = trained(condition(task=task, model=ANCCR | {"k": k}), 8).trials.responses
    late = kept["dopamine"][kept["trial"] > 700]
    assert late.mean(0) == pytest.approx((cue, reward), abs=0.08)
    assert (late[:, 1].std() < 0.05) == (k < 1)


def test_a_probe_leaves_it_as_it_was_and_an_omission_is_an_event_only_if_asked():
    for omissions in False, True:
        made = condition(
            "delay",
            task={"reward_probability": 0.8, "iti_s": [20, 40]},
            model=ANCCR | {"omissions": omissions, "threshold": 0.3},
        )
        records = trained(made).checkpoint
        before = records.tobytes()
        omitted = probed(made, records, ["omission"])["dopamine"][0]
        assert records.tobytes() == before
        assert np.flatnonzero(np.isfinite(omitted).any(0)).tolist() == [0, 10][: 1 + omissions]
    assert (omitted[:, 10] < 0).all()


def test_simultaneous_cues_are_parted_at_random_and_repeatably():
    made = condition(
        task=design(trial_type("ab", "AB", 1.0), cues="AB", iti_s=[20, 20]), model=ANCCR
    )
    first, again = (trained(made, 2).checkpoint["weights"] for _ in "12")
    assert first.tobytes() == again.tobytes()
    traces = made.shape.name_weights(first.copy())["mean_trace"][:, :2, 2]
    assert 0 < abs(traces[0] - traces[1]).max() < 0.01


def test_each_phase_has_its_own_memory_and_extinction_keeps_the_last():
    def phase(parent, **task):
        spec = parse(Spec, {"task": {"paradigm": "delay", "iti_s": [8.9, 8.9], **task}})
        return expand(inherit(spec, parent))[1][0].condition

    first = condition("delay", task={"iti_s": [8.9, 8.9]}, model=ANCCR)
    second = phase(first, reward_probability=0.5)
    third = phase(second, reward_probability=0)
    assert [item.spec.model.memory_s for item in (first, second, third)] == [12, 24, None]
    weights = trained(third, origin=trained(second).checkpoint["weights"]).checkpoint["weights"]
    assert third.shape.name_weights(weights.copy())["pace"][0, 0] == 24
    assert phase(condition("delay", model=ANCCR | {"memory_s": 5})).spec.model.memory_s == 5
