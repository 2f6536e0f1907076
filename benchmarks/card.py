"""Training on an NVIDIA card."""

import time

import numpy as np

from benchmarks.measuring import best_of, conditions_of, one_core, row, table
from lstmtd_model.kernel import rounds
from lstmtd_model.training.card import UnusableCard, proven_card
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train

MODELS = {f"lstm, M = {m}": {"memory_blocks": m} for m in (1, 2, 3)} | {"csc": {"kind": "csc"}}
_COMPARED = 256  # networks


def gpu():
    """A card against one core, and whether their bits agree."""
    from numba import cuda

    try:
        card = proven_card()
    except UnusableCard as error:
        print(f"\nNo card can be measured: {error}")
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
        row(name, *_measure(model, card))


def _measure(model, card):
    spec = {"task": {"paradigm": "delay", "reward_probability": 0.9}, "model": model}
    (made,) = conditions_of(spec | {"training": {"blocks": 50}, "record": {"networks": 0}})

    def results(card):
        (advance,) = train([Cohort(made, range(_COMPARED))], card=card)
        return advance.checkpoint.tobytes(), advance.curves.tobytes()

    def speed(networks, card):
        cohorts = [Cohort(made, range(networks), pool_curves=True)]
        seconds = best_of(2, lambda: train(cohorts, card=card))
        return networks * made.blocks * made.block_steps / seconds / 1e6

    started = time.perf_counter()
    on_card = results(card)
    compiling = time.perf_counter() - started - best_of(1, lambda: results(card))
    same = on_card == results(None)
    with one_core():
        core = speed(_COMPARED, None)
    few, many = speed(4096, card), speed(65_536, card)
    return compiling, same, core, few, many, many / core


def host():
    """The most that one core could take from a card, were the card to need no time at all."""
    table("Billions of steps a second", "model", "65,536 networks", "in the service's cohorts")
    for name, model in MODELS.items():
        (made,) = conditions_of(
            {"task": {"paradigm": "delay"}, "model": model, "record": {"networks": 0}}
        )
        speeds = []
        for size in 65_536, 16:
            cohorts = [
                Cohort(made, range(k, k + size), pool_curves=True) for k in range(0, 65_536, size)
            ]
            with one_core():
                seconds = best_of(2, lambda cohorts=cohorts: train(cohorts, card=_InstantCard()))
            speeds.append(65_536 * made.blocks * made.block_steps / seconds / 1e9)
        row(name, *speeds)


class _InstantCard:
    """It writes all that a card sends back, and every network passes its test."""

    def train(self, program, networks, which, draws, kept):
        networks.weights.fill(0.5)
        kept.curves.fill(0.5)
        progress = networks.progress
        progress[:, rounds.BLOCKS] += len(kept.curves)
        progress[:, rounds.FINISHED] = progress[:, rounds.BLOCKS] == progress[:, rounds.BUDGET]

    def test(self, program, networks, which, draws):
        return np.repeat(np.float32([[0], [0], [40], [0], [40], [0]]), len(which), axis=1)
