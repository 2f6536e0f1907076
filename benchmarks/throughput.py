"""From POST to stored result, against the kernel alone."""

from collections import Counter

from benchmarks.measuring import (
    CORES,
    conditions_of,
    kernel_seconds,
    peak_memory,
    post_to_result,
    row,
    scratch_rig,
    table,
)
from lstmtd.paper.searches import RATES, grid_spec
from model_rigs import design, trial_type


def case(networks, blocks=500, paradigm="delay", **model):
    task = {"paradigm": paradigm}
    return {"networks": networks, "task": task, "training": {"blocks": blocks}, "model": model}


CASES = {
    "default: 30 networks": case(30),
    "1 network": case(1),
    "33 networks": case(33),
    "1,000 networks": case(1000),
    "10,000 networks": case(10_000, 50),
    "trace, 128 networks": case(128, 2500, "trace"),
    "M = 3": case(256, 1000, memory_blocks=3),
    "M = 16": case(64, 200, memory_blocks=16),
    "two cells": case(256, 400, cells_per_block=2),
    "λ_lstm = 0.5": case(256, 1000, lambda_lstm=0.5),
    "float64": case(256, 500) | {"precision": "float64"},
    "four cues": case(256, 1000)
    | {"task": design(*(trial_type(c, c, 1.0) for c in "ABCD"), cues="ABCD")},
    "gaps of 1 to 3 min": case(256, 200) | {"task": {"paradigm": "delay", "iti_s": [60, 180]}},
    "CSC": case(256, 2000, kind="csc"),
    "microstimulus": case(256, 250, kind="microstimulus"),
    "value_lstm": case(128, 250, kind="value_lstm"),
    "belief": case(256, 500, kind="belief"),
    "ANCCR": case(256, 1000, kind="anccr"),
}


def _in_turn(server, spec):
    """The kernel's best time of three, and the service's."""
    post_to_result(server, spec | {"training": {"blocks": 1}})
    pairs = [(kernel_seconds(spec, 1)[0], post_to_result(server, spec)[0]) for _ in range(3)]
    return map(min, zip(*pairs, strict=True))


def training():
    """Experiments of many sizes and shapes, on a warm server."""
    table("Training", "experiment", "kernel, one core, s", "service, s", "share of kernel × cores")
    with scratch_rig() as rig, peak_memory(server := rig.serve()) as peak:
        for name, spec in CASES.items():
            alone, served = _in_turn(server, spec)
            row(name, alone, served, alone / CORES / served)
    print(f"\nPeak memory of server and workers: {peak[0]} MB")


def one_worker():
    """The same, where no other worker can fill the time between one's units."""
    table("One worker", "experiment", "kernel, one core, s", "service, s", "share of kernel")
    cases = {
        "extended, 256 networks": case(256) | {"task": {"paradigm": "extended", "interval_s": 1.3}},
        "trace, 30 networks": case(30, 5000, "trace"),
        "1,000 networks": case(1000),
    }
    with scratch_rig() as rig:
        server = rig.serve(workers=1)
        for name, spec in cases.items():
            alone, served = _in_turn(server, spec)
            row(name, alone, served, alone / served)


def sweeps():
    """A slice of the paper's grid, in which networks stop at the criterion."""
    spec = grid_spec(30, (1, 2, 5), alpha_lstm=RATES[:4], beta=RATES[2:6])
    with scratch_rig() as rig:
        served, made = post_to_result(server := rig.serve(), spec)
        networks = server.lab.experiment(made["id"]).networks()
    sizes = [condition.spec.model.memory_blocks for condition in conditions_of(spec)]
    blocks = Counter(
        networks.groupby(networks.condition.map(sizes.__getitem__)).blocks.sum().to_dict()
    )
    ideal = sum(
        n * kernel_seconds(case(512, 50, memory_blocks=m))[0] / (512 * 50)
        for m, n in blocks.items()
    )
    table(
        "A sweep",
        "networks",
        "its blocks at full lanes, s",
        "service, s",
        "share of kernel × cores",
    )
    row(len(networks), ideal, served, ideal / CORES / served)


def grid():
    """The whole grid's memory and storage, with 100 blocks, which fill every bin of its curves."""
    spec = grid_spec(30, (1, 2, 5), alpha_lstm=RATES, beta=RATES, lambda_lstm=RATES)
    spec["training"] |= {"blocks": 100, "block_s": 40}
    with scratch_rig() as rig, peak_memory(server := rig.serve()) as peak:
        served, _ = post_to_result(server, spec)
        stored = sum(file.stat().st_size for file in (rig.folder / "data").glob("lstmtd.db*"))
    table("138,240 networks, with few short blocks", "s", "peak memory, MB", "database, MB")
    row(served, peak[0], stored // 10**6)
