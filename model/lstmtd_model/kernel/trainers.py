"""What an engine does for training, and how a CPU does it."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.packs import Engine, Pack, split
from lstmtd_model.kernel.program import Program
from lstmtd_model.kernel.rounds import Networks, Round, settle_lanes
from lstmtd_model.tasks.schedule import Draws

# Sees the dopamine of a block of training, [row, 0, lane], for a slice of those that play.
Watcher = Callable[[int, slice, Array], None]
_KEPT_BYTES = 4_000_000  # a small pack is slower to make than to play, so it is used again


class Trainer(Protocol):
    """Both methods play the networks `which`, on `draws` that were made for them."""

    def train(
        self, program: Program, networks: Networks, which: Array, draws: Draws, kept: Round
    ) -> None:
        """For as many blocks as `kept` has room for."""

    def test(self, program: Program, networks: Networks, which: Array, draws: Draws) -> Array:
        """The tally after one block, [field, place]."""


class Cpu:
    """A `Trainer` for the programs of one kind and precision."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._packs: dict[tuple[object, ...], Pack] = {}

    def train(
        self, program: Program, networks: Networks, which: Array, draws: Draws, kept: Round,
        watch: Watcher | None = None,
    ) -> None:  # fmt: skip
        for some, pack in self._loaded(program, networks, which, draws):
            sums = np.zeros((some.stop - some.start, draws.types, 4))
            for block in range(len(kept.curves)):
                pack.clear()
                pack.play(draws(block, some, pack.flags, pack.amounts))
                draws.add_responses(pack.amounts, sums)
                settle_lanes(
                    some.start, which, block, draws.steps, pack.state, sums, networks, kept
                )
                if watch:
                    watch(block, some, pack.amounts)

    def test(self, program: Program, networks: Networks, which: Array, draws: Draws) -> Array:
        tallies = []
        for some, pack in self._loaded(program, networks, which, draws):
            pack.clear()
            pack.play(draws(0, some, pack.flags, pack.amounts))
            tallies.append(pack.state[program.tally_rows, : some.stop - some.start].copy())
        return np.hstack(tallies)

    def _loaded(
        self, program: Program, networks: Networks, which: Array, draws: Draws
    ) -> Iterator[tuple[slice, Pack]]:
        for some, lanes in split(program, len(which), draws.most_steps, self._engine):
            pack = self._packs.get(key := (program.tally, draws.most_steps, lanes))
            if not pack:
                self._packs = {
                    k: v for k, v in self._packs.items() if v.amounts.nbytes < _KEPT_BYTES
                }
                pack = self._packs[key] = Pack.of(program, lanes, draws.most_steps, self._engine)
            pack.load(networks.weights[which[some]], networks.rates[which[some]])
            yield some, pack
