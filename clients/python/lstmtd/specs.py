"""Spec files: JSON, TOML or YAML, holding one experiment or a chain of them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lstmtd.errors import as_invalid_input
from lstmtd.transport import encode
from lstmtd_model.specs.experiment import Chain, Spec, Swept
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_model.validation import InputError, parse
from lstmtd_results.documents import MOST_SPEC_BYTES, read_spec

if TYPE_CHECKING:
    from lstmtd_model.tasks.paradigms import ResolvedTask

Source = Spec | Mapping[str, object] | str | os.PathLike[str]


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
    try:
        with path.expanduser().open("rb") as file:
            return read_spec(file.read(MOST_SPEC_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(str(path), error.strerror or str(error)) from None


def tasks(chain: Chain) -> "list[list[tuple[Swept, ResolvedTask]]]":
    """Each phase's tasks, resolved here as the server would resolve them."""
    from lstmtd_model.studies.phases import tasks_of_phases

    with as_invalid_input():
        return tasks_of_phases(chain.phases())
