"""The options for reading a lab's files, which come from the schemas that the server takes."""

import functools
import inspect
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

import lstmtd
from lstmtd_model.validation import InputError
from lstmtd_results import recording_schemas

Command = Callable[..., None]
Options = dict[str, Any]
EventFiles = Annotated[
    list[Path],
    typer.Argument(
        help="Events. If each has its own file, give all, or their folder.", metavar="FILE"
    ),
]
_NOT_OPTIONS = ("filename", "partial", "animal", "day")
_NAMES = {
    *recording_schemas.Mapping.model_fields,
    *(f"trace_{name}" for name in recording_schemas.TraceLayout.model_fields),
    *("trace", "sensor_decay_s", "seed"),
} - {"filename"}


def with_options(
    argument: str, model: type[BaseModel], prefix: str = ""
) -> Callable[[Command], Command]:
    """An option for each of the model's fields. The command's `argument` gets those given."""
    names = [name for name in model.model_fields if name not in _NOT_OPTIONS]

    def parameter(name: str) -> inspect.Parameter:
        field = model.model_fields[name]
        kind: Any = (
            list[str] if field.default == [] else float if "float" in str(field.annotation) else str
        )
        text = as_flags(f"{field.description}{' Repeatable.' if field.default == [] else ''}")
        annotation = Annotated[
            kind | None, typer.Option(help=f"{'The trace: ' * bool(prefix)}{text}")
        ]
        return inspect.Parameter(
            prefix + name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**given: Any) -> None:
            own = {name: value for name in names if (value := given.pop(prefix + name)) is not None}
            with _naming_flags():
                command(**given, **{argument: own})

        parameters = [
            new.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for old in inspect.signature(command).parameters.values()
            for new in (map(parameter, names) if old.name == argument else [old])
        ]
        call.__annotations__ = {item.name: item.annotation for item in parameters}
        vars(call)["__signature__"] = inspect.Signature(parameters)
        return call

    return decorate


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_flags(text: str) -> str:
    """The server names its parameters; here they are options."""
    return re.sub(
        r"`(\w+)`", lambda found: flag(found[1]) if found[1] in _NAMES else found[0], text
    )


def command_line(words: Iterable[object], options: Mapping[str, Any]) -> str:
    pairs = [
        part
        for name, value in options.items()
        for item in (value if isinstance(value, list) else [value])
        for part in (flag(name), f"{item:g}" if isinstance(item, float) else item)
    ]
    return shlex.join(map(str, [*words, *pairs]))


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except lstmtd.InvalidInput as error:
        field, message = dict(error.problem.errors[0]).values()
        option = field.partition("[")[0]
        renamed = {"parameters": "--fit", "models": "--model"}.get(option.partition(".")[0], field)
        raise InputError(flag(option) if option in _NAMES else renamed, as_flags(message)) from None
