"""What can be shown without a card: the PTX, and the same source on numba's simulator."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from lstmtd_model.kernel.tallies import TrainingTally
from lstmtd_model.tasks.blocks import TABLES
from model_rigs import condition
from rigs import fingerprint, train

pytestmark = pytest.mark.system


@pytest.mark.parametrize(("size", "precision"), [(1, "float32"), (2, "float64"), (5, "float32")])
def test_the_kernel_compiles_to_ptx_without_fusion_or_approximation(size, precision, monkeypatch):
    from numba import cuda, types

    from lstmtd_model.kernel import gpu

    card = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    made = condition("delay", precision=precision, model={"memory_blocks": size})
    real, table = getattr(types, precision), types.int64[:, ::1]
    results = real[:, ::1], real[:, :, ::1], types.float64[:, :, :, ::1], table
    stimuli = types.uint8[:, :, ::1], real[:, :, ::1], types.int32[:, ::1], table, types.int64
    signature = *results, *stimuli, TABLES
    kernel = gpu.kernel(made.program(learn=True, tally=TrainingTally))
    ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=card.compute_capability)
    assert len(re.findall(rf"div\.rn\.f{precision[-2:]}", ptx)) >= 5 * size + 1
    assert not re.findall(r"\bfma\.|\bmad\.\w*\.?f|\.approx|\.ftz|div\.full", ptx)


def test_large_experiments_go_to_the_gpu_and_small_ones_do_not(rig, plain_lab):
    stand_in = rig.patched((Path(__file__).parent / "gpu_stand_in.py").read_text())
    server = rig.serve(gpu=1, gpu_min_networks=40, workers=1, NUMBA_ENABLE_CUDASIM=1, **stand_in)
    server.says("a GPU worker is ready")

    def gpu_units():
        return float(
            re.search(r"^lstmtd_gpu_units_total (.*)", server.http.get("metrics").text, re.M)[1]
        )

    spec = {
        "task": {"paradigm": "delay", "iti_s": [0.5, 1]},
        "training": {"blocks": 3, "block_s": 10},
    }
    for networks, on_gpu in (39, False), (40, True):
        both = spec | {"networks": networks, "model": {"memory_blocks": 1}}
        assert fingerprint(server.lab, train(server.lab, both)) == fingerprint(
            plain_lab, train(plain_lab, both)
        )
        assert bool(gpu_units()) == on_gpu
    both["task"], both["training"] = (
        spec["task"] | {"background_rewards_per_s": 0.5},
        {"trials": 7, "block_s": 6},
    )
    assert fingerprint(server.lab, train(server.lab, both)) == fingerprint(
        plain_lab, train(plain_lab, both)
    )


def test_without_a_card_the_cpu_trains_everything(rig):
    server = rig.serve(gpu=1, gpu_min_networks=1, CUDA_VISIBLE_DEVICES="")
    server.says("no GPU")
    assert train(server.lab, {"task": {"paradigm": "delay"}}).info.conditions[0].learned
