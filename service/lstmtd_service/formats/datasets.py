"""The API's answers as labelled arrays and tidy tables."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel

from lstmtd_service.schemas import Provenance

ALL_TRIALS = "all trials"
_UNITS = {
    "time": "s", "time_s": "s", "step_s": "s", "dopamine": "reward", "dopamine_at_cue": "reward",
    "dopamine_at_reward": "reward", "dopamine_at_trial_start": "reward", "value": "reward",
    "prediction": "reward", "us": "reward", "prediction_error": "reward^2",
}  # fmt: skip
_NOTES = ("kept_block", "step_s", "trial_type", "statistic", "networks_total")
_PARTS = ("cell", "block", "cue")


class Sweeps(NamedTuple):
    """How a tidy table's rows make runs of time."""

    labels: list[str]  # the columns that tell runs apart; none where there is one run
    time: str = "time_s"
    step_s: float | None = None  # or else the table has it as a column


def unit_of(column: str) -> str | None:
    return _UNITS.get(re.sub("_(q25|q75|mean)$", "", column))


def _axes(signal: str) -> tuple[str, ...]:
    """The axis that a signal has beyond time, if any."""
    return ("cell",) if signal.startswith("cell") else ("block",) if "gate" in signal else ()


def _floats(values: Any) -> Any:
    """Lists from JSON have None for NaN; arrays keep their precision."""
    return values if isinstance(values, np.ndarray) else np.array(values, float)


def _with_units(data: xr.Dataset) -> xr.Dataset:
    for name, variable in data.variables.items():
        if variable.dtype.kind == "f":
            variable.attrs["units"] = unit_of(str(name)) or "1"
    return data


def probe_dataset(probe: Mapping[str, Any]) -> xr.Dataset:
    trials, stimuli = probe["trials"].values(), [dict(item) for item in probe["stimuli"].values()]
    variables: dict[str, Any] = {
        signal: (
            ("trial", "network", "time", *_axes(signal)),
            np.stack([_floats(trial[signal]) for trial in trials]),
        )
        for signal in next(iter(trials))
    }
    variables["cs"] = ("trial", "time", "cue"), np.array([item["cs"] for item in stimuli], float)
    variables["us"] = ("trial", "time"), [item["us"] for item in stimuli]
    coordinates = {
        "trial": list(probe["trials"]),
        "network": probe["network_ids"],
        "time": probe["time_s"],
        "cue": list(probe["cues"]),
    }
    if probe["kept_blocks"]:
        coordinates["kept_block"] = "network", probe["kept_blocks"]
    source = Provenance.model_validate(probe["provenance"])
    about = {
        "model": source.spec.model.kind,
        "networks": dict(probe["request"])["networks"],
        "population": probe["population"],
    }
    return _with_units(xr.Dataset(variables, coordinates, about | population_columns(source)))


def population_columns(source: Provenance) -> dict[str, float]:
    """What a table says of the networks behind it. Progress is NaN where it was not stored."""
    assert source.selection
    return {
        "networks_used": source.selection.used,
        "networks_total": source.selection.total,
        "training_progress": source.training.progress if source.training else np.nan,
    }


def trace_dataset(trace: Mapping[str, Any]) -> xr.Dataset:
    columns = {"time_s": trace["time_s"], "us": trace["us"], **trace["signals"]}
    variables = {
        name: (("trace", "step", *_axes(name)), _floats(values)[None])
        for name, values in columns.items()
    }
    variables["cs"] = ("trace", "step", "cue"), np.array([trace["cs"]], float)
    names = {
        "network": "network_id",
        "condition": "condition",
        "training_block": "block",
        "part": "part",
        "step_s": "step_s",
    }
    return _with_units(xr.Dataset(variables, {k: ("trace", [trace[v]]) for k, v in names.items()}))


def curves_datasets(curves: Mapping[str, Any], by_trial_type: bool) -> Iterator[xr.Dataset]:
    """One for all trials, or one for each type. With each network's curves if it has them."""
    for name, measures in (
        curves["trial_types"] if by_trial_type else {ALL_TRIALS: curves}
    ).items():
        make = _network_curves if curves["network_ids"] else _curve_statistics
        data = make(curves, dict(measures))
        lead = next(iter(data.data_vars.values())).dims[0]
        data = data.assign_coords(trial_type=(lead, [name] * data.sizes[lead]))
        # A network or a condition comes once for each type, and so cannot name the axis.
        yield _with_units(data.swap_dims({lead: "curve"}) if by_trial_type else data)


def _network_curves(curves: Mapping[str, Any], measures: Mapping[str, Any]) -> xr.Dataset:
    dims, ids = ("network", "training_block"), curves["network_ids"]
    coordinates = {
        "network": ids,
        "training_block": np.asarray(curves["block"], int),
        "condition": ("network", [curves["condition"]] * len(ids)),
    }
    return xr.Dataset(
        {name: (dims, _floats(values)) for name, values in measures["networks"].items()},
        coordinates,
    )


def _curve_statistics(curves: Mapping[str, Any], measures: Mapping[str, Any]) -> xr.Dataset:
    """A measure's own name is for the `statistic`, but `criterion` is always a share."""
    dims, columns = ("condition", "bin"), measures["mean"] | (measures["median"] or {})
    for suffix, key in ("q25", "lower_quartile"), ("q75", "upper_quartile"), ("mean", "mean"):
        for name in (name for name in measures["mean"] if name != "criterion"):
            absent = np.full(len(curves["block"]), np.nan, np.float32)
            columns[f"{name}_{suffix}"] = measures[key][name] if measures[key] else absent
    variables = {name: (dims, _floats(values)[None]) for name, values in columns.items()}
    variables["networks_used"] = dims, np.asarray(curves["networks_used"], float)[None]
    coordinates = {
        "condition": [curves["condition"]],
        "training_block": (dims, np.asarray(curves["block"], float)[None]),
        "statistic": ("condition", [curves["statistic"]]),
        "networks_total": ("condition", [curves["networks_total"]]),
    }
    return xr.Dataset(variables, coordinates)


def steps_dataset(steps: Mapping[str, Any]) -> xr.Dataset:
    variables = {
        name: ("time", _floats(values)) for name, values in steps.items() if name != "time_s"
    }
    return _with_units(xr.Dataset(variables, {"time": steps["time_s"]}))


def tidy(data: xr.Dataset) -> pd.DataFrame:
    """A row for each sample, and a column for each signal, cell, memory block and cue."""
    sizes = max(data.data_vars.values(), key=lambda values: values.ndim).sizes
    rows = {dim: size for dim, size in sizes.items() if dim not in _PARTS}
    columns = {}
    # The columns that say which sample it is come first, and those that say more about it last.
    notes = [name for name in data.coords if name in _NOTES]
    for name in [*(name for name in data.coords if name not in notes), *data.data_vars, *notes]:
        variable = data.variables[name]
        part = next((dim for dim in variable.dims if dim in _PARTS), None)
        if name in _PARTS:
            continue
        for index, label in enumerate(data[part].values) if part else [(0, None)]:
            values: Any = variable.isel({part: index}) if part else variable
            columns[f"{name}_{label}" if part else name] = values.set_dims(rows).values.ravel()
    return pd.DataFrame(columns).rename(columns={"time": "time_s", "training_block": "block"})


def answers_table(items: Iterable[BaseModel], model: type[BaseModel]) -> pd.DataFrame:
    """A row for each item, with a column for each of its swept `values` first."""
    rows = [item.model_dump() for item in items]
    names = [name for name in model.model_fields if name != "values"]
    return pd.DataFrame(
        [row.pop("values", {}) | row for row in rows], columns=None if rows else names
    )
