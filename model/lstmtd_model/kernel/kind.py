"""A kind of model: the one object from which everything else learns what that model is."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import attrgetter, mul
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, get_args, get_type_hints

import numpy as np
from pydantic import ConfigDict, model_validator

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.arithmetic import Arithmetic, Numbers
from lstmtd_model.kernel.blame import blamed_on
from lstmtd_model.kernel.functions import as_rows
from lstmtd_model.kernel.tensor import Tensor, Unsupported, lift
from lstmtd_model.specs.model import Ability
from lstmtd_model.tasks.paradigms import ResolvedTask
from lstmtd_model.validation import Input, nearest, parse

Size = Any  # a number, a bool or text; for a kind with `play`, any table that has a `repr`
Axis = str | int | None
Record = Any  # a kind's own NamedTuple of tensors, or of further such records
Found = TypeVar("Found")


class Parameters(Input):
    """A kind's fields in a spec's `model`. Each needs a default; a docstring describes it.

    Those that are floats are `rates`, and cost nothing to sweep. The others are `sizes`.
    """

    model_config = ConfigDict(strict=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _whole_numbers(cls, data: dict[str, object]) -> dict[str, object]:
        # JSON does not tell 30 from 30.0, and a float field takes either.
        return {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in data.items()
        }


class Signal(NamedTuple):
    """Something that probes and recordings show."""

    field: str  # of `Activity`; a dot reaches into a nested record
    title: str = ""
    unit: str = "1"
    axis: str | None = None  # by default, named after the field's own axes
    drawn: bool = True  # whether figures show it unasked


class Block(NamedTuple):
    """What `play` is given. The last axis of each is the network."""

    cs: Array  # [step, cue]: 1 while the cue is on
    us: Array  # [step]
    omitted: Array  # [step]: 1 where a reward was due, and did not come
    skipped: Array  # [step]: silent steps that were left out before this one; see `skips_silence`
    steps: Array  # how many of the steps each network has


@dataclass(frozen=True)
class Kind:
    """Subclass this to write a model; docs/own-model.md shows how. An instance has fixed sizes."""

    name: ClassVar[str]
    title: ClassVar[str]
    references: ClassVar[tuple[str, ...]] = ()
    Parameters: ClassVar[type[Parameters]] = Parameters
    # NamedTuples whose fields are `Tensor`, or `Annotated[Tensor, axis, …]`. Weights last through
    # training; activity is 0 at the start of every block.
    Weights: ClassVar[Any]
    Activity: ClassVar[Any]
    signals: ClassVar[Mapping[str, Signal]]
    training_trials: ClassVar[int | None] = None  # its default length of training, if not in blocks
    # What every result should say of it: a sentence's predicate, and the parameters to show.
    remark: ClassVar[str] = ""
    key_parameters: ClassVar[tuple[str, ...]] = ()
    lacks: ClassVar[tuple[Ability, ...]] = ()  # findings that need these do not apply to it
    # For a kind with `play`. An edition spares running it to tell whether it has been edited.
    skips_silence: ClassVar[bool] = False
    edition: ClassVar[int | None] = None

    @classmethod
    def defaults(cls, task: ResolvedTask) -> Mapping[str, object]:
        """Parameters whose defaults follow from the task."""
        return {}

    @classmethod
    def derived(cls, parameters: Any, task: ResolvedTask) -> Mapping[str, object]:
        """Defaults that follow from other parameters too, and that each phase works out anew."""
        return {}

    @classmethod
    def sizes(cls, parameters: Any, task: ResolvedTask) -> dict[str, Size]:
        """The length of each named axis, and whatever else `step` is compiled for."""
        rates = rate_names(cls)
        return {"cue": task.cues} | {name: v for name, v in parameters if name not in rates}

    @classmethod
    def implied(
        cls, shapes: Mapping[str, tuple[int, ...]], task: ResolvedTask
    ) -> dict[str, object]:
        """Parameters that the weights' shapes give away, which `simulate` then need not be told."""
        return {}

    @classmethod
    def advice(cls, task: ResolvedTask) -> str | None:
        """A warning for an estimate, if the model is known to do badly on such a task."""
        return None

    @classmethod
    def candidates(cls, parameters: Any) -> Mapping[str, Sequence[float]]:
        """Values of its main rates, among which a comparison chooses for each animal."""
        own = {name: value for name, value in parameters if name in rate_names(cls) and value}
        return {
            name: [change(own[name], factor) for factor in factors]
            for name, change, factors in (
                ("gamma", pow, (1, 0.25, 3, 9)),
                ("alpha_td", mul, (1, 0.1, 0.3, 3)),
            )
            if name in own
        }

    def refusal(self, size: float, *, learn: bool) -> str | None:
        """Why it cannot take a reward of this size, and the cure. Below 0 is aversive."""
        return None

    def initial(self, uniform: Record) -> Record:
        """The first weights, given `Weights` of random numbers from 0 to 1."""
        return self.Weights(*[0] * len(uniform))

    def step(
        self, θ: Record, was: Record, rates: Any, cs: Tensor, us: Tensor, *, learn: bool
    ) -> tuple[Record, Record]:
        """The weights and the activity after one step. A frozen network does not `learn`."""
        raise Unsupported("a kind needs a method `step`, or else `play`")

    def play(self, θ: Record, rates: Any, block: Block, *, learn: bool) -> Record:
        """In place of `step`: a whole block, in NumPy or numba. It returns the activity.

        Weights are arrays [network, …] to change in place, and activity is [step, …, network].
        """
        raise NotImplementedError

    def carry(self, parent: Self, weights: Array) -> Array:
        """A parent's weights [network, weight] as this kind's, if they depend on the task."""
        return weights

    def lesion(self, weights: dict[str, Array], cells: list[int]) -> None:
        """Change one network's weights in place, so that these cells stay silent."""
        raise NotImplementedError

    # The rest follows from the above.

    size: Mapping[str, Size] = field(hash=False)

    @classmethod
    def has(cls, method: str) -> bool:
        """Whether it has its own `play`, `carry` or `lesion`."""
        return getattr(cls, method) is not getattr(Kind, method)

    @classmethod
    def parameters_for(cls, given: Mapping[str, object], task: ResolvedTask) -> Any:
        """Its `Parameters`, with every default filled in."""
        usual = dict(cls.defaults(task))
        parameters = parse(cls.Parameters, {**usual, **given}, "model")
        if derived := cls.derived(parameters, task):
            return parse(cls.Parameters, {**usual, **derived, **given}, "model")
        return parameters

    @cached_property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: self._shown(axes) for name, axes in fields_of(self.Weights).items()}

    def signal_shape(self, name: str) -> tuple[int, ...]:
        return self._shown(fields_of(self.Activity)[self.signals[name].field])

    def _shown(self, axes: tuple[Axis, ...]) -> tuple[int, ...]:
        """Users do not see the axes that are there only to broadcast."""
        return self._lengths(tuple(axis for axis in axes if axis is not None))

    def shapes(self, record: type) -> dict[str, tuple[int, ...]]:
        """Of each field of `Weights` or `Activity`, by its dotted name."""
        return {name: self._lengths(axes) for name, axes in fields_of(record).items()}

    def count(self, record: type) -> int:
        return sum(map(math.prod, self.shapes(record).values()))

    def _lengths(self, axes: tuple[Axis, ...]) -> tuple[int, ...]:
        lengths = []
        for axis in axes:
            if isinstance(axis, str) and axis not in self.size:
                raise Unsupported(f"`sizes` gives no axis {axis!r}; {nearest(axis, self.size)}")
            length = self.size[axis] if isinstance(axis, str) else 1 if axis is None else axis
            if not isinstance(length, int) or length < 1:
                raise Unsupported(
                    f"the axis {axis!r} has the length {length!r}; it needs 1 or more"
                )
            lengths.append(length)
        return tuple(lengths)

    def unpack(self, record: type, arithmetic: Arithmetic, rows: Array) -> Record:
        """A record of tensors, from [row, network]."""
        tensors, start = [], 0
        for shape in self.shapes(record).values():
            part, start = rows[start : start + math.prod(shape)], start + math.prod(shape)
            tensors.append(Tensor(arithmetic, part.reshape(*shape, -1)))
        return _build(record, iter(tensors))

    def pack(self, record: type, arithmetic: Arithmetic, values: Record, lanes: int) -> list[Array]:
        """Each field's [element, network]. A single number fills its field."""
        if not isinstance(values, record):
            raise Unsupported(
                f"it gave a {type(values).__name__} in place of its {record.__name__}"
            )
        parts = []
        for name, shape in self.shapes(record).items():
            tensor = lift(arithmetic, attrgetter(name)(values))
            if tensor.shape not in (shape, ()):
                raise Unsupported(
                    f"it gave {record.__name__}.{name} the shape {tensor.shape}, but its axes "
                    f"{fields_of(record)[name]} make {shape}; correct one of the two"
                )
            rows = as_rows(tensor, lanes)
            parts.append(rows.repeat(math.prod(shape) // len(rows), axis=0))
        return parts

    def advance(
        self, arithmetic: Arithmetic, weights: Array, activity: Array, rates: Array,
        cs: Array, us: Array, learn: bool,
    ) -> tuple[list[Array], list[Array]]:  # fmt: skip
        """`step` on [row, network] arrays. It returns those of each weight and each activity."""
        named = {
            n: Tensor(arithmetic, row) for n, row in zip(rate_names(type(self)), rates, strict=True)
        }
        θ = self.unpack(self.Weights, arithmetic, weights)
        was = self.unpack(self.Activity, arithmetic, activity)
        with blamed_on(type(self), "step"):
            stimuli = Tensor(arithmetic, cs), Tensor(arithmetic, us)
            result = self.step(θ, was, _Rates(**named), *stimuli, learn=learn)
            if type(result) is not tuple or len(result) != 2:
                raise Unsupported("`step` must return two things: its Weights and its Activity")
            return (
                self.pack(self.Weights, arithmetic, result[0], len(us)),
                self.pack(self.Activity, arithmetic, result[1], len(us)),
            )

    def play_rows(self, weights: Array, rates: Array, block: Block, learn: bool) -> list[Array]:
        """`play` on [row, network] arrays. It returns each activity as [step, row, network]."""
        shapes, lanes = self.weight_shapes.values(), len(block.steps)
        parts = np.split(weights, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        θ = self.Weights(
            *(
                np.array(p.T, float, order="C").reshape(lanes, *s)
                for p, s in zip(parts, shapes, strict=True)
            )
        )
        named = dict(zip(rate_names(type(self)), np.array(rates, float), strict=True))
        with blamed_on(type(self), "play"):
            activity = self.play(θ, _Rates(**named), block, learn=learn)
            if not isinstance(activity, self.Activity):
                raise Unsupported("`play` must return its Activity")
            for part, values in zip(parts, θ, strict=True) if learn else ():
                part[:] = values.reshape(lanes, -1).T
            return [
                attrgetter(name)(activity).reshape(len(block.us), math.prod(shape), lanes)
                for name, shape in self.shapes(self.Activity).items()
            ]

    def first_weights(self, uniforms: Array, arithmetic: Arithmetic | None = None) -> Array:
        """[network, weight], from random numbers of that shape."""
        arithmetic = arithmetic or Numbers("float64")
        with blamed_on(type(self), "initial"):
            weights = self.initial(self.unpack(self.Weights, arithmetic, uniforms.T))
            return np.concatenate(self.pack(self.Weights, arithmetic, weights, len(uniforms))).T

    @cached_property
    def signal_fields(self) -> dict[str, int]:
        """For each signal, its place among the fields of the activity."""
        names = list(fields_of(self.Activity))
        return {name: names.index(signal.field) for name, signal in self.signals.items()}


class Sizes(dict[str, Size]):
    def __missing__(self, name: str) -> Size:
        raise Unsupported(
            f"self.size has no {name!r}. A float parameter is in `rates`; to use one in `initial`, "
            "add it to what `sizes` returns"
        )


class _Rates(SimpleNamespace):
    def __getattr__(self, name: str) -> Tensor:
        raise Unsupported(
            f"there is no rate {name!r}; {nearest(name, vars(self))} (a parameter that is no float "
            "is in self.size)"
        )


def once_per_kind(function: Callable[[type[Kind]], Found]) -> Callable[[type[Kind]], Found]:
    """`functools.cache`, in which mypy would take no class as an argument."""
    return cache(function)  # type: ignore[return-value]


@once_per_kind
def rate_names(kind: type[Kind]) -> tuple[str, ...]:
    """The settings that may differ from one lane to the next."""

    def is_float(annotation: object) -> bool:
        return annotation is float or any(map(is_float, get_args(annotation)))

    fields = kind.Parameters.model_fields
    return (*(name for name, info in fields.items() if is_float(info.annotation)), "step_s")


@cache
def fields_of(record: type) -> dict[str, tuple[Axis, ...]]:
    """The axes of each tensor in a record, by its dotted name."""
    if not hasattr(record, "_fields"):
        raise Unsupported(f"`{record.__name__}` must be a typing.NamedTuple")
    found: dict[str, tuple[Axis, ...]] = {}
    for name, hint in _hints(record).items():
        if hasattr(hint, "_fields"):
            found |= {f"{name}.{inner}": axes for inner, axes in fields_of(hint).items()}
        else:
            found[name] = getattr(hint, "__metadata__", ())
    return found


@cache
def _hints(record: type) -> dict[str, type]:
    return get_type_hints(record, include_extras=True)


def _build(record: type, tensors: Iterator[Tensor]) -> Record:
    hints = _hints(record).values()
    return record(*(_build(h, tensors) if hasattr(h, "_fields") else next(tensors) for h in hints))
