import pytest

from rigs import fingerprint, train

SPEC = {
    "networks": 18,
    "task": {"iti_s": [1, 2]},
    "training": {"blocks": 11, "block_s": 20},
    "record": {"networks": 2},
    "sweep": {"task.paradigm": ["trace", "delay"], "model.lambda_lstm": [0, 0.5]},
}
LONG = SPEC | {"task": {}, "training": {"blocks": 150}, "networks": 70}
NEWER = {
    "networks": 18,
    "task": {"paradigm": "trace", "reward_probability": 0.8, "background_rewards_per_s": 0.05},
    "training": {"trials": 250},
    "record": {"networks": 2},
    "sweep": {"model.kind": ["presence", "value_lstm", "belief", "anccr"]},
}


def outcome(lab, spec):
    run = train(lab, spec)
    return fingerprint(lab, run), run.probe(condition=3, networks="all").data.trials


@pytest.mark.parametrize(
    "settings",
    [
        {"workers": 1},
        {"unit_s": 0.001},
        pytest.param({"NUMBA_CPU_NAME": "generic"}, marks=pytest.mark.system),
    ],
    ids=["one worker", "tiny units", "generic CPU"],
)
def test_the_same_spec_gives_the_same_bits(plain_lab, rig, settings):
    other = rig.serve(**settings).lab
    for spec in LONG, LONG | {"precision": "float64"}, NEWER:
        assert outcome(other, spec) == outcome(plain_lab, spec)


def test_numpy_gives_the_same_bits_and_compiles_nothing(plain_lab, rig):
    cache = rig.folder / "cache"
    other = rig.serve(engine="numpy", cache_dir=cache).lab
    for spec in SPEC, SPEC | {"precision": "float64"}:
        assert outcome(other, spec) == outcome(plain_lab, spec)
    assert not cache.exists()


def test_a_damaged_or_unwritable_kernel_cache_does_no_harm(plain_lab, rig):
    expected, cache = outcome(plain_lab, SPEC), rig.folder / "cache"
    first = rig.serve(cache_dir=cache)
    outcome(first.lab, SPEC)
    first.kill()
    for kernel in cache.iterdir():
        kernel.write_bytes(kernel.read_bytes()[:500])
    for folder in cache, kernel / "under-a-file":
        server = rig.serve(cache_dir=folder)
        assert outcome(server.lab, SPEC) == expected
        server.kill()
