"""What the recipes share: a server, and populations that are trained once."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import xarray as xr

from lstmtd.lab import Lab
from lstmtd.probe import Trials
from lstmtd.run import Run

PARADIGMS = ("trace", "delay", "extended")


@dataclass
class Study:
    lab: Lab
    networks: int = 96  # for each paradigm and size, in claims 1 to 6
    sizes: Sequence[int] = (1, 2, 5)  # memory blocks
    seed: int = 0
    full: bool = False  # claim 7's whole grid
    progress: bool = True
    runs: list[Run] = field(default_factory=list)
    started: float = field(default_factory=time.time)

    def train(self, name: str, **spec: object) -> Run:
        """An experiment that was submitted before is reused, and resumed if need be."""
        run = self.lab.submit({"name": name, "seed": self.seed, **spec}, reuse=True)
        self.runs[:] = [earlier for earlier in self.runs if earlier.id != run.id] + [run]
        return run if run.status == "succeeded" else run.wait(progress=self.progress)

    def population(self, paradigm: str, size: int) -> Run:
        """The paper's Experiment 1: a 1 s interval, and every default."""
        return self.train(
            f"{paradigm}, M = {size}",
            networks=self.networks,
            task={"paradigm": paradigm},
            model={"memory_blocks": size},
            record={"networks": 0},
        )

    def probe(self, paradigm: str, size: int, trials: Trials) -> xr.Dataset:
        """The networks of that population that learned."""
        return (
            self.population(paradigm, size)
            .probe(trials, networks="learned", store=False)
            .to_xarray()
        )
