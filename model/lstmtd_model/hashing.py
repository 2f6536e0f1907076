"""The hash behind every random draw and every fingerprint. Stored results depend on each bit."""

from typing import Any, TypeVar

import numpy as np

Key = TypeVar("Key")


def mix(key: Key, counter: Any = np.uint64(0)) -> Key:  # noqa: B008
    """SplitMix64's output function, on arrays of uint64 or on compiled scalars."""
    z = key + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Key = z ^ (z >> np.uint64(31))
    return mixed
