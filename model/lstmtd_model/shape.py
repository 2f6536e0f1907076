"""The sizes of a network, and where each named weight lies in its flat vector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lstmtd_model.spec import Kind, Precision


@dataclass(frozen=True)
class Shape:
    """What networks must share to run side by side."""

    kind: Kind
    precision: Precision
    cues: int
    memory_blocks: int = 0
    cells_per_block: int = 0
    traces: bool = False  # whether λ_lstm > 0
    features_per_stimulus: int = 1  # of a baseline

    @property
    def cells(self) -> int:
        return self.memory_blocks * self.cells_per_block

    @property
    def inputs(self) -> int:
        return 2 + self.cues + self.cells

    @property
    def features(self) -> int:
        if self.kind == "lstm":
            return 1 + self.cues + self.cells
        return (self.cues + (self.kind == "microstimulus")) * self.features_per_stimulus

    @cached_property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """In the order of the flat vector, which is part of the stored format."""
        if self.kind != "lstm":
            return {"critic": (self.features,)}
        m, c, n = self.memory_blocks, self.cells_per_block, self.inputs
        return {
            "cell": (m, c, n),
            "input_gate": (m, n),
            "forget_gate": (m, n),
            "output_gate": (m, n),
            "input_peephole": (m, c),
            "forget_peephole": (m, c),
            "output_peephole": (m, c),
            "readout": (m, c),
            "readout_bias": (),
            "critic": (self.features,),
        }

    @cached_property
    def weight_count(self) -> int:
        return sum(map(math.prod, self.weight_shapes.values()))

    @cached_property
    def signal_shapes(self) -> dict[str, tuple[int, ...]]:
        if self.kind != "lstm":
            return {"dopamine": (), "value": ()}
        cells, gates = (self.cells,), (self.memory_blocks,)
        return {
            "dopamine": (),
            "value": (),
            "prediction": (),
            "cell_state": cells,
            "cell_output": cells,
            "input_gate": gates,
            "forget_gate": gates,
            "output_gate": gates,
        }

    @cached_property
    def signal_dtype(self) -> np.dtype[Any]:
        return np.dtype([(name, self.precision, axes) for name, axes in self.signal_shapes.items()])

    @cached_property
    def trace_dtype(self) -> np.dtype[Any]:
        return np.dtype(
            [("cs", "u1", (self.cues,)), ("us", self.precision), *self.signal_dtype.descr]
        )

    def name_weights(self, flat: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Views into the last axis of `flat`, which must be contiguous."""
        dtype = [(name, self.precision, axes) for name, axes in self.weight_shapes.items()]
        named = flat.view(dtype)[..., 0]
        return {name: named[name] for name in self.weight_shapes}

    def flatten_weights(self, named: Mapping[str, ArrayLike]) -> NDArray[Any]:
        for name, shape in self.weight_shapes.items():
            if name not in named or np.shape(named[name]) != shape:
                raise ValueError(f"weights: {name!r} must be given, with the shape {shape}")
        with np.errstate(over="ignore"):
            flat = np.concatenate(
                [np.ravel(named[n]) for n in self.weight_shapes], dtype=self.precision
            )
        if not np.isfinite(flat).all() or len(named) > len(self.weight_shapes):
            raise ValueError(f"weights: must be finite, and only {', '.join(self.weight_shapes)}")
        return flat
