"""All that is needed to read a network's results. It is stored, so they open without the model."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.kernel.describing import describe
from lstmtd_model.kernel.fingerprint import fingerprint
from lstmtd_model.kernel.kind import Kind
from lstmtd_model.kernel.tensor import Unsupported
from lstmtd_model.specs.model import ModelInfo, Name, Precision
from lstmtd_model.specs.task import MOST_CUES
from lstmtd_model.validation import OverLimit

MOST_NUMBERS = 50_000  # of a network's weights and activity, each of which is compiled on its own
Lengths = Annotated[tuple[Annotated[int, Field(ge=1, le=MOST_NUMBERS)], ...], Field(max_length=8)]


class Shape(BaseModel):
    """Networks of one shape can run side by side."""

    model_config = ConfigDict(frozen=True)

    model: ModelInfo
    fingerprint: Annotated[str, Field(pattern=r"^[\w.]{1,40}$")]
    precision: Precision
    cues: Annotated[int, Field(ge=1, le=MOST_CUES)]
    weights: tuple[tuple[Name, Lengths], ...]  # in the order of the flat vector
    signal_lengths: tuple[Lengths, ...]
    loops: bool = False  # whether its kind has its own `play`, and so needs no kernel

    @model_validator(mode="after")
    def _is_sound(self) -> "Shape":
        if "dopamine" not in self.signal_shapes or not 0 < self.weight_count <= MOST_NUMBERS:
            raise ValueError("is no shape that a model could have")
        return self

    @staticmethod
    @lru_cache(maxsize=512)
    def of(kind: Kind, precision: Precision) -> "Shape":
        with blamed_on(type(kind)), np.errstate(all="ignore"):
            info = describe(type(kind))
            if (count := kind.count(kind.Weights) + kind.count(kind.Activity)) > MOST_NUMBERS:
                raise OverLimit(
                    "model",
                    f"a network would need {count:,} numbers, over {MOST_NUMBERS:,}; shrink it",
                )
            lengths = tuple(
                (math.prod(kind.signal_shape(signal.name)),) if signal.axis else ()
                for signal in info.signals
            )
            seen: dict[str | None, Lengths] = {}
            for signal, length in zip(info.signals, lengths, strict=True):
                if seen.setdefault(signal.axis, length) != length:
                    raise Unsupported(
                        f"signals of different lengths share the axis {signal.axis!r}; give "
                        f"{signal.name!r} an `axis` of its own"
                    )
            return Shape(
                model=info,
                fingerprint=fingerprint(kind, precision),
                precision=precision,
                cues=kind.size["cue"],
                weights=tuple(kind.weight_shapes.items()),
                signal_lengths=lengths,
                loops=kind.has("play"),
            )

    @cached_property
    def text(self) -> str:
        return self.model_dump_json()

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return dict(self.weights)

    @cached_property
    def weight_count(self) -> int:
        return sum(map(math.prod, self.weight_shapes.values()))

    @cached_property
    def signal_shapes(self) -> dict[str, tuple[int, ...]]:
        return dict(zip((s.name for s in self.model.signals), self.signal_lengths, strict=True))

    @property
    def predicts(self) -> bool:
        """Whether it predicts the next step's reward, as the criterion and the frozen test need."""
        return "prediction" in self.signal_shapes

    @property
    def cells(self) -> int:
        """How many a probe can lesion."""
        names = (signal.name for signal in self.model.signals if signal.axis == "cell")
        return next((self.signal_shapes[name][0] for name in names), 0)

    def signal_dtype(self, names: tuple[str, ...]) -> np.dtype[Any]:
        return np.dtype([(name, self.precision, self.signal_shapes[name]) for name in names])

    @cached_property
    def trace_dtype(self) -> np.dtype[Any]:
        signals = self.signal_dtype(tuple(self.signal_shapes)).descr
        return np.dtype([("cs", "u1", (self.cues,)), ("us", self.precision), *signals])

    def name_weights(self, flat: Array) -> dict[str, Array]:
        """Views into the last axis of `flat`, which must be contiguous."""
        named = flat.view([(name, self.precision, axes) for name, axes in self.weights])[..., 0]
        return {name: named[name] for name in self.weight_shapes}

    def flatten_weights(self, named: Mapping[str, ArrayLike]) -> Array:
        for name, shape in self.weights:
            if name not in named or np.shape(named[name]) != shape:
                raise ValueError(f"weights: {name!r} must be given, with the shape {shape}")
        with np.errstate(over="ignore"):
            flat = np.concatenate(
                [np.ravel(named[n]) for n in self.weight_shapes], dtype=self.precision
            )
        if not np.isfinite(flat).all() or len(named) > len(self.weight_shapes):
            raise ValueError(f"weights: must be finite, and only {', '.join(self.weight_shapes)}")
        return flat
