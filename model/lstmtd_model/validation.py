"""What all user input has in common: strict fields, and errors that name the place and the cure."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError


class InputError(ValueError):
    """Bad input: one or more (field, message) pairs."""

    def __init__(self, field: str, message: str, *more: tuple[str, str]) -> None:
        super().__init__(field, message, *more)
        self.problems = [(field, message), *more]

    def __str__(self) -> str:
        return "; ".join(f"{field}: {text}" if field else text for field, text in self.problems)


class OverLimit(InputError):
    """Input that would be good, were it smaller."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Errors name their fields as parts of `place`, if there is one."""
    try:
        yield
    except InputError as error:
        first, *more = ((f"{place}.{field}".strip("."), text) for field, text in error.problems)
        raise type(error)(*first, *more) from None


def _whole(value: object) -> object:
    # JSON does not tell 30 from 30.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value


WHOLE = BeforeValidator(_whole)
LONGEST_S = 3600
Seconds = Annotated[float, Field(strict=True, ge=0, le=LONGEST_S)]
Duration = Annotated[float, Field(strict=True, gt=0, le=LONGEST_S)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Weight = Annotated[float, Field(strict=True, ge=0, le=1e9)]
Index = Annotated[int, Field(strict=True, ge=0, le=2**31 - 1), WHOLE]
Flag = Annotated[bool, Field(strict=True)]
_ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*$"
Text = Annotated[str, Field(min_length=1, max_length=200, pattern=_ONE_LINE)]


def nearest(name: str, valid: Iterable[str]) -> str:
    """A hint at what was meant."""
    names = list(valid)
    close = difflib.get_close_matches(name[:80].lower(), names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(names)}"


def clean_key(key: str) -> str:
    """A key read from a file ends in a newline. Any error of HTTP's own would print the key."""
    if not ((text := key.strip()) and text.isascii() and text.isprintable()):
        raise InputError("", "must be one line of plain ASCII text; copy the key again")
    return text


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, Mapping):
            for key in data:
                if key not in cls.model_fields:
                    name = ascii(str(key)[:80])[1:-1]
                    context = {"key": name, "hint": nearest(name, cls.model_fields)}
                    raise PydanticCustomError("unknown_key", "unknown key; {hint}", context)
        return data


M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], data: object, place: str = "") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(item | {"loc": (place, *item["loc"])} for item in error.errors()) from None


_CURES = {
    "string_type": "must be text; put it in quotes",
    "float_type": "must be a number, without quotes or a unit",
    "int_type": "must be a whole number, without quotes",
    "missing": "is required",
    "model_type": "must be a table of keys and values",
    "model_attributes_type": "must be a table of keys and values",
}
_FORMS = {
    "tag": "a key and a value, as in subject:m12",
    "where": "a column and a value, as in day=2",
    "species": "a Latin name, as in Mus musculus",
    "times_array": "one letter",
    "codes_array": "one letter",
    "id": "an id, as a list shows it",
}


def explain(errors: Iterable[Mapping[str, Any]]) -> InputError:
    """Pydantic's errors, in the user's terms."""
    problems = []
    for error in list(errors)[:10]:
        # The branches of a union are tagged <so>, and are no part of the user's input.
        path = [part for part in error["loc"] if not str(part).startswith("<")]
        message = _CURES.get(error["type"], error["msg"].replace("Input should", "must"))
        if error.get("ctx", {}).get("pattern") == _ONE_LINE:
            message = "must be one line of text, without control characters"
        elif error["type"] == "string_pattern_mismatch":
            form = _FORMS.get(str(path[0]) if path else "", "in the form that /docs gives")
            message = f"must be {form}"
        if not any(path) and error["type"] != "unknown_key":
            message = f"the input {message}"
        if error["type"] == "unknown_key":
            path.append(error["ctx"]["key"])
        elif error["type"] != "missing" and isinstance(error.get("input"), str | int | float):
            message += f" (got {ascii(error['input'])[:60]})"
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        problems.append((field.lstrip("."), message.removeprefix("Value error, ")))
    return InputError(*problems[0], *problems[1:])
