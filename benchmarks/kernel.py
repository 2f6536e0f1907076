"""The kernel on one core."""

import ctypes
import json
import subprocess
import sys
from collections import Counter

import llvmlite.binding as llvm
import numpy as np

from benchmarks import alternatives, value_lstm
from benchmarks.measuring import best_of, conditions_of, kernel_seconds, one_core, row, table
from lstmtd_model import load_models
from lstmtd_model.kernel import native
from lstmtd_model.kernel.codegen import generate
from lstmtd_model.kernel.tallies import TrainingTally
from model_rigs import design, trial_type
from rigs import ROOT

DELAY = {"task": {"paradigm": "delay"}}


def speed(spec):
    """Millions of training steps a second. Frozen tests take time, and earn no credit."""
    blocks = max(20, 9600 // max(32, spec["networks"]))
    with one_core():
        seconds, made = kernel_seconds(spec | {"training": {"blocks": blocks}})
    return made.spec.networks * blocks * made.block_steps / seconds / 1e6


def kernel():
    """Against NumPy and JAX."""
    columns = "model", "networks", "lstmtd", "NumPy", "JAX", "× best at any size"
    table("Millions of steps a second", *columns)
    for m in 1, 2, 5:
        alternatives.check(m)
        _compare(f"lstm, M = {m}", {"memory_blocks": m}, "benchmarks.alternatives", str(m))
    value_lstm.check()
    _compare("value_lstm", {"kind": "value_lstm"}, "benchmarks.value_lstm")

    carry, inputs = alternatives.start(2, 1), alternatives.stimuli(2400, 1)
    plain = 2400 / best_of(3, lambda: alternatives.loop(alternatives.step, carry, inputs)) / 1e6
    print(f"\nOne network: {speed(DELAY | {'networks': 1}) / plain:.0f}× a NumPy loop")


def _compare(name, model, *program):
    """Each size in turn and twice over, so that both sides meet the machine's same moods."""
    found = {n: Counter() for n in (32, 256, 2048)}
    for n in [*found] * 2:
        theirs = json.loads(subprocess.check_output([sys.executable, "-m", *program, str(n)]))
        found[n] |= Counter({library: steps / 1e6 for library, steps in theirs.items()})
        found[n] |= Counter(ours=speed(DELAY | {"networks": n, "model": model}))
    best = max(own[library] for own in found.values() for library in ("numpy", "jax"))
    for n, own in found.items():
        row(name, n, own["ours"], own["numpy"], own["jax"], own["ours"] / best)


def operations():
    """Vector operations a step, and the rate at which the core gets through them."""
    table(
        "A training step", "M", "multiply", "add", "divide", "other", "store", "arithmetic, 10⁹/s"
    )
    for m in 1, 2, 5:
        spec = DELAY | {"networks": 256, "model": {"memory_blocks": m}}
        code = generate(
            conditions_of(spec)[0].program(learn=True, tally=TrainingTally), 16, 64, False
        )
        words = Counter(code.split())
        counts = words["fmul"], words["fadd"] + words["fsub"], words["fdiv"]
        other = words["select"] + words["and"] + 2 * words["shl"] + words["uitofp"]
        row(m, *counts, other, words["store"], (sum(counts) + other) * speed(spec) / 16 / 1000)
    print(f"\nThe core's ceiling: {_ceiling():.1f} × 10⁹/s")


def _ceiling():
    """10⁹ operations a second, on independent 512-bit multiplies and adds in registers."""
    kind, chains = "<16 x float>", range(24)
    phis = [f"%x{k} = phi {kind} [%start{k}, %entry], [%y{k}, %loop]" for k in chains]
    places = [f"%p{k} = getelementptr {kind}, ptr %data, i64 {k}" for k in chains]
    source = "\n".join(
        [
            "define void @spin(i64 %count, ptr %data) { entry:",
            *places,
            *(f"%start{k} = load {kind}, ptr %p{k}, align 4" for k in chains),
            "br label %loop loop: %n = phi i64 [%count, %entry], [%left, %loop]",
            *phis,
            *(f"%y{k} = {'fmul' if k % 2 else 'fadd'} {kind} %x{k}, %start0" for k in chains),
            "%left = sub i64 %n, 1 %more = icmp ne i64 %left, 0",
            "br i1 %more, label %loop, label %done done:",
            *(f"store {kind} %y{k}, ptr %p{k}, align 4" for k in chains),
            "ret void }",
        ]
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), native._machine())
    engine.finalize_object()
    spin = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)(
        engine.get_function_address("spin")
    )
    data = np.ones((24, 16), np.float32)
    return 24 * 10**7 / best_of(10, lambda: spin(10**7, data.ctypes.data)) / 1e9


def designs():
    """Designs against the simplest task with as many cues."""
    table("Designs, 256 networks", "design", "million steps a second", "share of the simplest")
    normal = {"normal": {"mean_s": 2, "sd_s": 0.5, "min_s": 1.2, "max_s": 2.8}}
    cases = {
        "a paradigm, spelled out": design(trial_type("a", "A", 1.0)),
        "drawn reward times, 90% rewarded, exponential gaps": design(
            trial_type("a", "A", normal, probability=0.9),
            iti_s={"min_s": 2, "scale_s": 3, "max_s": 20},
        ),
        "four cues, four trial types": design(
            *(
                trial_type(c, c, 1.0, probability=p)
                for c, p in zip("ABCD", np.linspace(0.25, 1, 4), strict=True)
            ),
            cues="ABCD",
        ),
    }
    for name, task in cases.items():
        one = design(trial_type("a", "A", 1.0), cues=task["cues"])
        simplest = DELAY["task"] if len(task["cues"]) == 1 else one
        ours, reference = (speed({"networks": 256, "task": item}) for item in (task, simplest))
        row(name, ours, ours / reference)


def models():
    """The example variant against the LSTM."""
    load_models(ROOT / "examples/models/critic_bias.py")
    table("Millions of steps a second, 256 networks", "M", "lstm", "critic_bias", "share")
    for m in 1, 2, 5:
        spec = DELAY | {"networks": 256}
        own, variant = (
            speed(spec | {"model": {"kind": kind, "memory_blocks": m}})
            for kind in ("lstm", "critic_bias")
        )
        row(m, own, variant, variant / own)
