"""The `model` of a spec, and what results say of the model that made them."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from lstmtd_model.validation import Text

# What some models cannot express.
Ability = Literal["omitted rewards", "times between events", "cues apart from their compounds"]
Precision = Literal["float32", "float64"]
NAME = r"^[^\W\d_]\w{0,59}$"
Name = Annotated[str, Field(pattern=NAME)]
Prose = Annotated[str, Field(max_length=2000)]


class Model(BaseModel):
    """A kind, and any of its parameters. `GET /v1/models` lists both."""

    # Only a server knows which kinds it has, so parameters are checked when a spec is resolved.
    model_config = ConfigDict(extra="allow")

    kind: Text = "lstm"

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, data: object) -> object:
        if isinstance(data, Mapping):
            return {name: value for name, value in data.items() if value is not None}
        return data

    @property
    def parameters(self) -> dict[str, JsonValue]:
        return self.__pydantic_extra__ or {}

    def __getattr__(self, name: str) -> JsonValue:
        """A parameter, or None if the spec does not have it."""
        if name.startswith(("_", "model_")):
            raise AttributeError(name)
        return self.parameters.get(name)


class _Fixed(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class SignalInfo(_Fixed):
    name: Name
    title: Text
    unit: Text
    """"reward" is the size of a full reward, and "1" is a pure number."""
    axis: Name | None
    """What it has several values over, if anything: such as "cell"."""
    drawn: bool
    """Whether figures show it unasked."""


class ModelInfo(_Fixed):
    name: Name
    title: Text
    description: Prose
    """As a methods paragraph names it."""
    references: tuple[Prose, ...]
    signals: tuple[SignalInfo, ...]
    remark: Prose = ""
    """What to know when reading its results, such as where it has no value."""
    key_parameters: tuple[Name, ...] = ()
    """Those that are shown beside each result."""

    def settings(self, model: Model) -> dict[str, JsonValue]:
        return {name: model.parameters.get(name) for name in self.key_parameters}

    def note(self, model: Model) -> str:
        """A sentence with its key parameters and its remark, or else nothing."""
        settings = ", ".join(
            f"{name} = {value:.4g}"
            if isinstance(value, float)
            else f"{name} as in the phase before"
            if value is None
            else f"{name} = {value}"
            for name, value in self.settings(model).items()
        )
        parts = self.title, settings and f"({settings})", self.remark
        return f"{' '.join(filter(None, parts))}." if settings or self.remark else ""
