"""The API's answers as labelled arrays and tidy tables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel

from lstmtd_model.arrays import Array
from lstmtd_model.specs.model import ModelInfo
from lstmtd_results.recording_schemas import Prediction
from lstmtd_results.schemas import Curves, FromNetworks, Measures, ProbeData, Trace
from lstmtd_results.trial_schemas import NetworkTrials

ALL_TRIALS = "all trials"
_UNITS = {
    "time": "s", "time_s": "s", "step_s": "s", "dopamine": "reward", "dopamine_at_cue": "reward",
    "dopamine_at_reward": "reward", "dopamine_at_trial_start": "reward", "value": "reward",
    "us": "reward", "prediction_error": "reward^2", "reward": "reward", "start_s": "s",
    "cue_at_s": "s", "reward_at_s": "s", "memory_s": "s", "time_ms": "ms",
}  # fmt: skip
_NOTES = ("kept_block", "step_s", "cues", "trial_type", "statistic", "networks_total")
# The axes along which a table has rows. Any other, such as cells or cues, makes columns.
_ROWS = (
    "trial",
    "network",
    "time",
    "trace",
    "step",
    "curve",
    "condition",
    "bin",
    "training_block",
    "row",
)


class Sweeps(NamedTuple):
    """How a tidy table's rows make runs of time."""

    labels: list[str]  # the columns that tell runs apart; none where there is one run
    time: str = "time_s"
    step_s: float | None = None  # or else the table has it as a column


def _floats(values: object) -> Array:
    """Lists from JSON have None for NaN; the server's own arrays keep their precision."""
    return values if isinstance(values, np.ndarray) else np.array(values, float)


def _with_units(data: xr.Dataset) -> xr.Dataset:
    for name, variable in data.variables.items():
        if variable.dtype.kind == "f":
            measure = re.sub("_(q25|q75|mean)$", "", str(name))
            variable.attrs.setdefault("units", _UNITS.get(measure, "1"))
    return data


def _signal(model: ModelInfo, name: str, dims: tuple[str, ...], values: Array) -> xr.Variable:
    (signal,) = (item for item in model.signals if item.name == name)
    about = {"long_name": signal.title, "units": signal.unit, "drawn": int(signal.drawn)}
    return xr.Variable((*dims, signal.axis) if signal.axis else dims, values, about)


def probe_dataset(probe: ProbeData) -> xr.Dataset:
    trials, stimuli = probe.trials.values(), probe.stimuli.values()
    variables = {
        name: _signal(
            probe.model, name, ("trial", "network", "time"),
            np.stack([_floats(trial[name]) for trial in trials]),
        )
        for name in next(iter(trials))
    }  # fmt: skip
    variables["cs"] = xr.Variable(
        ("trial", "time", "cue"), np.array([s.cs for s in stimuli], float)
    )
    variables["us"] = xr.Variable(("trial", "time"), [item.us for item in stimuli])
    coordinates: dict[str, object] = {
        "trial": list(probe.trials),
        "network": probe.network_ids,
        "time": probe.time_s,
        "cue": probe.cues,
    }
    if probe.kept_blocks:
        coordinates["kept_block"] = "network", probe.kept_blocks
    about = {
        "model": probe.model.name,
        "networks": probe.request.networks,
        "population": probe.population,
        "note": probe.model.note(probe.provenance.spec.model),
        "key_parameters": " ".join(probe.model.key_parameters),
    }
    return _with_units(xr.Dataset(variables, coordinates, about | population_columns(probe)))


def population_columns(answer: FromNetworks) -> dict[str, float]:
    """What a table says of the networks behind it. Progress is NaN where it was not stored."""
    source = answer.provenance
    assert source.selection
    return {
        "networks_used": source.selection.used,
        "networks_total": source.selection.total,
        "training_progress": source.training.progress if source.training else np.nan,
    } | _numbers(answer.model.settings(source.spec.model))


def _numbers(settings: Mapping[str, object]) -> dict[str, float]:
    return {k: v if isinstance(v, float | int) else np.nan for k, v in settings.items()}


def trace_dataset(trace: Trace) -> xr.Dataset:
    dims = "trace", "step"
    variables = {
        "time_s": xr.Variable(dims, _floats(trace.time_s)[None]),
        "us": xr.Variable(dims, _floats(trace.us)[None]),
        **{n: _signal(trace.model, n, dims, _floats(v)[None]) for n, v in trace.signals.items()},
        "cs": xr.Variable((*dims, "cue"), np.array([trace.cs], float)),
    }
    labels = {
        "network": trace.network_id,
        "condition": trace.condition,
        "training_block": trace.block,
        "part": trace.part,
        "step_s": trace.step_s,
        "cues": "; ".join(trace.cues),
    }
    return _with_units(xr.Dataset(variables, {k: ("trace", [v]) for k, v in labels.items()}))


def trials_dataset(trials: NetworkTrials) -> xr.Dataset:
    count = len(trials.trial)
    labels = {
        "network": np.full(count, trials.network_id),
        "condition": np.full(count, trials.condition),
    }
    labels |= {name: np.asarray(getattr(trials, name), int) for name in ("trial", "block")}
    columns = {name: np.array(getattr(trials, name), object) for name in ("trial_type", "outcome")}
    columns |= {"reward": _floats(trials.reward)}
    columns |= {name: _floats(values) for name, values in trials.dopamine.items()}
    columns |= {n: _floats(getattr(trials, n)) for n in ("start_s", "cue_at_s", "reward_at_s")}
    columns["complete"] = np.full(count, int(trials.complete), np.int8)
    columns |= {name: np.full(count, value) for name, value in _numbers(trials.settings).items()}
    data = xr.Dataset(*({k: ("row", v) for k, v in part.items()} for part in (columns, labels)))
    for name in trials.dopamine:
        data[name].attrs["units"] = "reward"
    return _with_units(data)


def curves_datasets(curves: Curves, by_trial_type: bool) -> Iterator[xr.Dataset]:
    """One for all trials, or one for each type. With each network's curves if it has them."""
    groups: Mapping[str, Measures] = curves.trial_types if by_trial_type else {ALL_TRIALS: curves}
    for name, measures in groups.items():
        data = (_network_curves if curves.network_ids else _curve_statistics)(curves, measures)
        lead = next(iter(data.data_vars.values())).dims[0]
        data = data.assign_coords(trial_type=(lead, [name] * data.sizes[lead]))
        # A network or a condition comes once for each type, and so cannot name the axis.
        yield _with_units(data.swap_dims({lead: "curve"}) if by_trial_type else data)


def _network_curves(curves: Curves, measures: Measures) -> xr.Dataset:
    dims, ids = ("network", "training_block"), curves.network_ids or []
    coordinates = {
        "network": ids,
        "training_block": np.asarray(curves.block, int),
        "condition": ("network", [curves.condition] * len(ids)),
    }
    tables = (measures.networks or {}).items()
    return xr.Dataset({name: (dims, _floats(values)) for name, values in tables}, coordinates)


def _curve_statistics(curves: Curves, measures: Measures) -> xr.Dataset:
    """A measure's own name is for the `statistic`, but `criterion` is always a share."""
    dims, absent = ("condition", "bin"), np.full(len(curves.block), np.nan, np.float32)
    columns = {name: _floats(v) for name, v in (measures.mean | (measures.median or {})).items()}
    others = {"q25": measures.lower_quartile, "q75": measures.upper_quartile, "mean": measures.mean}
    for suffix, statistic in others.items():
        for name in (name for name in measures.mean if name != "criterion"):
            columns[f"{name}_{suffix}"] = _floats(statistic[name]) if statistic else absent
    columns["networks_used"] = np.asarray(curves.networks_used, float)
    coordinates = {
        "condition": [curves.condition],
        "training_block": (dims, np.asarray(curves.block, float)[None]),
        "statistic": ("condition", [curves.statistic]),
        "networks_total": ("condition", [curves.networks_total]),
    }
    return xr.Dataset({name: (dims, v[None]) for name, v in columns.items()}, coordinates)


def step_columns(prediction: Prediction) -> dict[str, Array]:
    """With a column for each cue, and with times also in the recording's own unit."""
    steps = prediction.steps
    columns = {name: _floats(values) for name, values in steps if name != "cues"}
    cues = {f"cs_{cue}": _floats(values) for cue, values in steps.cues.items()}
    return in_own_unit(columns | cues, prediction.unit)


def in_own_unit(columns: dict[str, Any], unit: str) -> dict[str, Any]:
    times = [name for name in ("time_s", "onset_s", "reward_s") if name in columns and unit == "ms"]
    return columns | {f"{name[:-2]}_ms": (1000 * _floats(columns[name])).round(3) for name in times}


def steps_dataset(prediction: Prediction) -> xr.Dataset:
    columns = step_columns(prediction)
    time = columns.pop("time_s")
    variables = {name: ("time", values) for name, values in columns.items()}
    return _with_units(xr.Dataset(variables, {"time": time}))


def tidy(data: xr.Dataset, categories: bool = False) -> pd.DataFrame:
    """A row for each sample, and a column for each signal, cell, memory block and cue.

    With `categories`, a text is not copied for each row that has it.
    """
    sizes = max(data.data_vars.values(), key=lambda values: values.ndim).sizes
    rows = {dim: size for dim, size in sizes.items() if dim in _ROWS}

    def spread(values: xr.Variable) -> Any:
        if categories and values.dtype.kind in "UO":
            codes, texts = pd.factorize(values.values.ravel())
            numbered = xr.Variable(values.dims, codes.reshape(values.shape))
            return pd.Categorical.from_codes(spread(numbered), pd.Index(texts))
        return values.set_dims(rows).values.flatten()  # type: ignore[no-untyped-call]

    return pd.DataFrame({name: spread(values) for name, values in columns_of(data)}, copy=False)


def traces_table(traces: Sequence[Trace]) -> pd.DataFrame:
    """Of one condition. They are tidied as one, since that takes as long for a short trace."""
    first, lengths = traces[0], [len(trace.us) for trace in traces]
    joined: dict[str, object] = {
        name: np.concatenate([getattr(trace, name) for trace in traces])
        for name in ("time_s", "cs", "us")
    }
    joined["signals"] = {
        name: np.concatenate([_floats(trace.signals[name]) for trace in traces])
        for name in first.signals
    }
    return tidy(trace_dataset(first.model_copy(update=joined)), categories=True).assign(
        network=pd.Categorical([trace.network_id for trace in traces]).repeat(lengths),
        block=np.repeat([trace.block for trace in traces], lengths),
        part=pd.Categorical([trace.part for trace in traces]).repeat(lengths),
    )


def columns_of(data: xr.Dataset) -> Iterator[tuple[str, xr.Variable]]:
    """The columns that say which sample it is come first, and those that say more about it last."""
    notes = [name for name in data.coords if name in _NOTES]
    for name in [*(name for name in data.coords if name not in notes), *data.data_vars, *notes]:
        variable = data.variables[name]
        part = next((dim for dim in variable.dims if dim not in _ROWS), None)
        if not part:
            yield {"time": "time_s", "training_block": "block"}.get(str(name), str(name)), variable
        elif part != name:
            for index, label in enumerate(data[part].values):
                yield f"{name}_{label}", variable.isel({part: index})


def answers_table(items: Iterable[BaseModel], model: type[BaseModel]) -> pd.DataFrame:
    """A row for each item, with a column for each of its swept `values` first."""
    rows = [item.model_dump() for item in items]
    names = [name for name in model.model_fields if name != "values"]
    return pd.DataFrame(
        [row.pop("values", {}) | row for row in rows], columns=None if rows else names
    )
