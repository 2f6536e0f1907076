"""Errors in a model's own code, told by the author's file and line."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lstmtd_model.kernel.tensor import Unsupported
from lstmtd_model.validation import InputError

_PACKAGE = Path(__file__).parent.parent


class ModelError(InputError):
    """A fault in a model's own code."""

    def __init__(self, message: str) -> None:
        super().__init__("", message)
        self.args = (message,)


@contextmanager
def blamed_on(source: type | Path, method: str = "") -> Iterator[None]:
    """Any error within becomes a `ModelError` that points into this class's or file's code."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, Unsupported) else error
        reason = (
            str(cause) if isinstance(cause, Unsupported) else f"{type(cause).__name__}: {cause}"
        )
        if isinstance(error, AttributeError) and "can't set attribute" in str(error):
            reason = "a record cannot be changed; make a new one, as with weights._replace(w=…)"
        raise ModelError(f"{_place(error, source, method)}: {reason}") from None


def _place(error: Exception, source: type | Path, method: str) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}"
    files = (
        [str(source)] if isinstance(source, Path) else [*filter(None, map(_file, source.__mro__))]
    )
    own = [file for file in files if not Path(file).is_relative_to(_PACKAGE)] or files[:1]
    frames = traceback.extract_tb(error.__traceback__)
    if mine := [frame for frame in frames if frame.filename in own]:
        return f"{mine[-1].filename}, line {mine[-1].lineno}, `{mine[-1].line}`"

    # The fault came to light after the author's code had returned, or in what a variant inherits.
    place = own[0] if own else str(source)
    with suppress(OSError, TypeError):
        if isinstance(source, type):
            place += f", line {inspect.getsourcelines(vars(source).get(method, source))[1]}"
    if inherited := [frame for frame in frames if Path(frame.filename).parent.name == "kinds"]:
        last = inherited[-1]
        if last.filename in files:
            place += f", in the inherited `{last.line}` ({Path(last.filename).name})"
    return place


def _file(item: type) -> str | None:
    with suppress(OSError, TypeError):  # built in, or typed at a prompt
        return inspect.getfile(item)
    return None
