"""Measures of what probed networks do. Each takes a `Probe`, or its xarray dataset."""

from lstmtd_model.measures.analyses import (
    dopamine_matrix,
    dopamine_responses,
    expected_time,
    keeps_time,
    leading_cells,
    offset_locking,
    ramps,
    second_reward,
)

__all__ = [
    "dopamine_matrix",
    "dopamine_responses",
    "expected_time",
    "keeps_time",
    "leading_cells",
    "offset_locking",
    "ramps",
    "second_reward",
]
