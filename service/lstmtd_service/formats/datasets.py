"""The API's answers as labelled arrays and tidy tables."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel

UNITS = {
    "time": "s", "time_s": "s", "dopamine": "reward", "dopamine_q25": "reward",
    "dopamine_q75": "reward", "dopamine_at_cue": "reward", "dopamine_at_reward": "reward",
    "value": "reward", "prediction": "reward", "us": "reward", "prediction_error": "reward^2",
}  # fmt: skip
_PARTS = ("cell", "block", "cue")


def _axes(signal: str) -> tuple[str, ...]:
    """The axis that a signal has beyond time, if any."""
    return ("cell",) if signal.startswith("cell") else ("block",) if "gate" in signal else ()


def _floats(values: Any) -> Any:
    """Lists from JSON have None for NaN; arrays keep their precision."""
    return values if isinstance(values, np.ndarray) else np.array(values, float)


def _with_units(data: xr.Dataset) -> xr.Dataset:
    for name, variable in data.variables.items():
        if variable.dtype.kind == "f":
            variable.attrs["units"] = UNITS.get(str(name), "1")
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
    return _with_units(
        xr.Dataset(variables, coordinates, {"networks": dict(probe["request"])["networks"]})
    )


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
    }
    return _with_units(xr.Dataset(variables, {k: ("trace", [trace[v]]) for k, v in names.items()}))


def curves_dataset(curves: Mapping[str, Any]) -> xr.Dataset:
    """By network and training block if it has each network's; else means, by condition and bin."""
    condition, blocks = curves["condition"], np.asarray(curves["block"], int)
    coordinates: dict[str, Any]
    if ids := curves["network_ids"]:
        dims, measures = ("network", "training_block"), curves["networks"]
        coordinates = {"network": ids, "training_block": blocks}
        coordinates["condition"] = "network", [condition] * len(ids)
    else:
        dims, measures = ("condition", "bin"), {k: [v] for k, v in curves["mean"].items()}
        coordinates = {"condition": [condition], "training_block": (dims, blocks[None] * 1.0)}
    variables = {name: (dims, _floats(values)) for name, values in measures.items()}
    return _with_units(xr.Dataset(variables, coordinates))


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
    for name in [*data.coords, *data.data_vars]:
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
