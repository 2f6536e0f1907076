"""Spec files: JSON, TOML or YAML, holding one experiment or a chain of them."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lstmtd.errors import as_invalid_input
from lstmtd.transport import encode
from lstmtd_model.specs.experiment import Chain, Spec, Swept
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_model.validation import InputError, parse
from lstmtd_results.documents import check_size, read_json

if TYPE_CHECKING:
    from lstmtd_model.tasks.paradigms import ResolvedTask

Source = Spec | Mapping[str, object] | str | os.PathLike[str]
_MOST_BYTES, _MOST_NESTING = 1_000_000, 20


class SpecFile(NamedTuple):
    chain: Chain
    probe: ProbeSpec  # what `lstmtd run` draws


def load(source: Source) -> SpecFile:
    with as_invalid_input():
        if isinstance(source, str | os.PathLike):
            document = read_file(Path(source))
        else:
            document = json.loads(encode(source))
        if not isinstance(document, dict):
            raise InputError(
                "", 'a spec is a table of keys, such as {"task": {"paradigm": "delay"}}'
            )
        if not isinstance(document.get("then", []), list):
            raise InputError("then", "must be a list of phases; in TOML, head each with [[then]]")
        probe = document.pop("probe", {})
        return SpecFile(parse(Chain, document), parse(ProbeSpec, probe, "probe"))


def read_file(path: Path) -> object:
    readers = {".json": read_json, ".toml": _read_toml, ".yaml": _read_yaml, ".yml": _read_yaml}
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError("", f"it is over {_MOST_BYTES:,} bytes, too large for a spec")
        if path.suffix.lower() not in readers:
            raise InputError("", "its name must end in .json, .toml or .yaml, to give its format")
        document = readers[path.suffix.lower()](data)
        check_size(document, _MOST_NESTING, _MOST_BYTES)
    except UnicodeDecodeError:
        raise InputError(str(path), "it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(str(path), error.strerror or str(error)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(str(path), " ".join(str(error).split())) from None
    return document


def _read_toml(data: bytes) -> object:
    return tomllib.loads(data.decode("utf-8-sig"))


def _read_yaml(data: bytes) -> object:
    # YAML 1.2, unlike PyYAML's 1.1, reads 1e-3 as a number, and refuses a key given twice.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        return reader.load(data)
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise ValueError(f"line {mark.line + 1}: {problem}" if mark else problem) from None


def tasks(chain: Chain) -> "list[list[tuple[Swept, ResolvedTask]]]":
    """Each phase's tasks, resolved here as the server would resolve them."""
    from lstmtd_model.studies.phases import tasks_of_phases

    with as_invalid_input():
        return tasks_of_phases(chain.phases())
