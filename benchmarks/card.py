"""Training on an NVIDIA card."""

import time

from benchmarks.measuring import best_of, conditions_of, one_core, row, table
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train

MODELS = {f"lstm, M = {m}": {"memory_blocks": m} for m in (1, 2, 5)} | {
    "value_lstm": {"kind": "value_lstm"}
}
_COMPARED = 256  # networks


def gpu():
    """A card against one core, and whether their bits agree."""
    from numba import cuda

    if not cuda.is_available():
        print("\nThere is no card to measure.")
        return
    table(
        f"Millions of steps a second on {cuda.get_current_device().name}",
        *(
            "model",
            "compiling, s",
            "same bits",
            "one core",
            "4,096 networks",
            "65,536",
            "× one core",
        ),
    )
    for name, model in MODELS.items():
        row(name, *_measure(model))


def _measure(model):
    spec = {"task": {"paradigm": "delay", "reward_probability": 0.9}, "model": model}
    (made,) = conditions_of(spec | {"training": {"blocks": 50}, "record": {"networks": 0}})

    def results(engine):
        (advance,) = train([Cohort(made, range(_COMPARED))], engine=engine)
        return advance.checkpoint.tobytes(), advance.curves.tobytes()

    def speed(networks, engine):
        cohorts = [Cohort(made, range(networks), pool_curves=True)]
        seconds = best_of(2, lambda: train(cohorts, engine=engine))
        return networks * made.blocks * made.block_steps / seconds / 1e6

    started = time.perf_counter()
    on_card = results("cuda")
    compiling = time.perf_counter() - started - best_of(1, lambda: results("cuda"))
    same = on_card == results("vector")
    with one_core():
        core = speed(_COMPARED, "vector")
    few, many = speed(4096, "cuda"), speed(65_536, "cuda")
    return compiling, same, core, few, many, many / core
