"""Reading JSON strictly, for request bodies and spec files alike; and specs in TOML and YAML."""

import json
import tomllib
from collections import Counter
from pathlib import PurePath
from typing import Any

from lstmtd_model.validation import InputError

MOST_SPEC_BYTES, _MOST_NESTING = 1_000_000, 20


def read_spec(data: bytes, filename: str) -> object:
    readers = {".json": read_json, ".toml": _read_toml, ".yaml": _read_yaml, ".yml": _read_yaml}
    try:
        if len(data) > MOST_SPEC_BYTES:
            raise InputError("", f"it is over {MOST_SPEC_BYTES:,} bytes, too large for a spec")
        if (suffix := PurePath(filename).suffix.lower()) not in readers:
            raise InputError("", "its name must end in .json, .toml or .yaml, to give its format")
        document = readers[suffix](data)
        check_size(document, _MOST_NESTING, MOST_SPEC_BYTES)
    except UnicodeDecodeError:
        raise InputError(filename, "it is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(filename, " ".join(str(error).split())) from None
    return document


def read_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InputError("", "the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError("", f"not valid JSON: {error}") from None


def check_size(document: object, most_nesting: int, most_values: int) -> None:
    """Values are counted as well, since YAML's aliases can multiply a small file."""
    level, count = [document], 0
    for _ in range(most_nesting):
        containers = [item for item in level if isinstance(item, dict | list)]
        count += sum(map(len, containers))
        if count > most_values:
            raise InputError("", f"it holds over {most_values:,} values; make it smaller")
        level = [
            v for item in containers for v in (item.values() if isinstance(item, dict) else item)
        ]
    if any(isinstance(item, dict | list) for item in level):
        raise InputError("", f"it is nested over {most_nesting} deep (LSTMTD_MAX_NESTING)")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(ascii(key)[1:-1][:80], "is given twice; remove one")
    return table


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
