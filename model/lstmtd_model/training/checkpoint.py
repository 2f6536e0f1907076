"""All that a network carries from one block to the next. These records are a stored format."""

from typing import Any

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.shape import Shape
from lstmtd_model.studies.condition import Condition


def dtype(shape: Shape) -> np.dtype[Any]:
    weights = shape.precision, (shape.weight_count,)
    return np.dtype(
        [
            ("index", "i4"),
            ("blocks", "i4"),  # how many it has trained for
            ("criterion_block", "i4"),  # the first block that met the criterion, or 0
            ("passed_block", "i4"),  # the latest block after which it passed the test, or 0
            ("diverged", "?"),
            ("finished", "?"),
            ("weights", *weights),  # the last that were finite
            ("passed_weights", *weights),
        ]
    )


def started(networks: Array) -> Array:
    """Whether each has weights yet."""
    result: Array = (networks["blocks"] > 0) | networks["finished"]
    return result


def learned(networks: Array, condition: Condition) -> Array | None:
    """Whether the kept weights passed the frozen test, or None where there is no test."""
    if not condition.test:
        return None
    passed: Array = (networks["passed_block"] > 0) & ~networks["diverged"]
    if condition.spec.training.keep == "last":
        passed &= networks["passed_block"] == networks["blocks"]
    return passed


def kept_blocks(networks: Array, condition: Condition) -> Array:
    """The block after which each had its kept weights; 0 for those that it started with."""
    last: Array = networks["blocks"] - networks["diverged"]
    passed = learned(networks, condition)
    return last if passed is None else np.where(passed, networks["passed_block"], last)


def kept_weights(networks: Array, condition: Condition) -> Array:
    passed = learned(networks, condition)
    if passed is None:
        return np.array(networks["weights"])
    return np.where(passed[:, None], networks["passed_weights"], networks["weights"])
