"""Reading JSON strictly, for request bodies and spec files alike."""

import json
from collections import Counter
from typing import Any

from lstmtd_model.validation import InputError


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
