"""Measures of what probed networks do. Each takes a `Probe`, or its xarray dataset."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr

from lstmtd_model.arrays import Array
from lstmtd_model.statistics import quartiles


class _Probe(Protocol):
    def to_xarray(self) -> xr.Dataset: ...


Probed = _Probe | xr.Dataset
THRESHOLD = 0.5  # a prediction above this expects reward


def ramps(
    probe: Probed,
    trial: str = "normal",
    *,
    signal: str = "cell_state",
    window_s: tuple[float, float] | None = None,
) -> pd.DataFrame:
    """Each cell's build-up, by default from cue onset to the step before the reward.

    `slope_per_s` and `r_squared` are a straight line's. `early_share` is the part of the change
    that is over by mid-window. `shape` is `flat` if the range is under 0.05, `non-monotonic` if the
    net change is under 80% of the distance travelled, and else `saturating`, `linear` or
    `accelerating` as `early_share` is over 0.65, between, or under 0.35.
    """
    data = _trial(probe, trial, signal)
    start, stop = window_s or (_cue_time(data) or 0.0, _reward_time(data) - _step(data))
    values = data[signal].sel(time=slice(start - 1e-9, stop + 1e-9))
    if values.sizes["time"] < 2:
        raise ValueError("A ramp needs a window of at least two steps.")
    values = values.transpose("network", "cell", "time")
    z, t = values.to_numpy(), values.time.to_numpy() - values.time.to_numpy().mean()
    slope, change = (z * t).sum(-1) / (t * t).sum(), z[..., -1] - z[..., 0]
    middle = (z[..., (len(t) - 1) // 2] + z[..., len(t) // 2]) / 2
    with np.errstate(all="ignore"):
        r_squared, early = slope**2 * t.var() / z.var(-1), (middle - z[..., 0]) / change
    shapes = {
        "flat": np.ptp(z, axis=-1) < 0.05,
        "non-monotonic": ~(abs(change) >= 0.8 * abs(np.diff(z)).sum(-1)),
        "saturating": early > 0.65,
        "accelerating": early < 0.35,
    }
    columns = {
        "slope_per_s": slope,
        "change": change,
        "r_squared": r_squared,
        "early_share": early,
        "shape": np.select(list(shapes.values()), list(shapes), "linear"),
    }
    index = pd.MultiIndex.from_product(
        [values.network.values.tolist(), values.cell.values.tolist()], names=["network", "cell"]
    )
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index)


def leading_cells(probe: Probed, trial: str = "normal") -> pd.DataFrame:
    """For each network, the row of `ramps` for the cell whose slope the cue changes most.

    Some cells drift steadily whatever happens, and that is no build-up.
    """
    data = _dataset(probe)
    table = ramps(data, trial)
    one = _trial(data, trial)
    rest = one.cell_state.sel(time=slice(None, (_cue_time(one) or 0.0) - 1e-9))
    drift = rest.diff("time").mean("time").fillna(0) / _step(data) if rest.time.size > 1 else None
    evoked = table["slope_per_s"] - (0 if drift is None else drift.to_numpy().ravel())
    steepest = evoked.abs().fillna(0).groupby("network", sort=False).idxmax()
    return table.loc[list(steepest)].reset_index("cell")


def expected_time(
    probe: Probed, trial: str = "omission", after_s: float = 0.0
) -> "pd.Series[float]":
    """When each network first expects reward: one step after y exceeds 0.5. NaN if never."""
    data = _trial(probe, trial, "prediction")
    above = data["prediction"].sel(time=slice(after_s - 1e-9, None)) > THRESHOLD
    times = (above.idxmax("time") + _step(data)).round(9).where(above.any("time"))
    return times.to_series().rename("expected_s")


def offset_locking(
    probe: Probed, short: str = "omission", long: str = "long_cs"
) -> "pd.Series[float]":
    """How far the expected time follows a later CS offset: 0 not at all, and 1 fully."""
    trials = [_trial(probe, name) for name in (short, long)]
    ends = [float(one.time.where(one.cs.max("cue") > 0).max()) for one in trials]
    if not abs(ends[1] - ends[0]) > 0:
        raise ValueError(f"The CS must end at different times in {short!r} and {long!r}.")
    shift = expected_time(probe, long) - expected_time(probe, short)
    return (shift / (ends[1] - ends[0])).round(9).rename("locking")


def second_reward(probe: Probed, trial: str = "long_cs") -> "pd.Series[float]":
    """When each network expects another reward after the first. `.notna().mean()` is the rate."""
    return expected_time(probe, trial, after_s=_reward_time(_trial(probe, trial)))


def keeps_time(
    probe: Probed, trial: str, expected_s: float, tolerance: float = 0.25
) -> "pd.Series[bool]":
    """Whether each network first expects reward at `expected_s`, give or take that share of it."""
    error = (expected_time(probe, trial) - expected_s).abs()
    return (error <= tolerance * expected_s + 1e-9).rename("keeps_time")


def dopamine_responses(
    probe: Probed, trial: str = "normal", *, cue: str | None = None
) -> pd.DataFrame:
    """Each network's dopamine as the first cue, or the named one, comes on; and at first reward.

    A column is NaN where the trial has no such event.
    """
    data = _trial(probe, trial, "dopamine")
    if cue is not None and cue not in data.cue:
        raise ValueError(f"There is no cue {cue!r}, only {', '.join(data.cue.values)}.")
    times = {"cue": _cue_time(data, cue), "reward": _reward_time(data) if data.us.any() else None}
    table = pd.DataFrame(np.nan, data.network.to_index(), list(times))
    for name, time in times.items():
        if time is not None:
            table[name] = data["dopamine"].sel(time=time).to_series()
    table.attrs = data.attrs
    return table


def dopamine_matrix(probes: Mapping[str, Probed], at: str = "reward") -> pd.DataFrame:
    """Median dopamine at the "cue" or "reward": a row a training, a column a trial."""
    datasets = {name: _dataset(probe) for name, probe in probes.items()}
    rows = {
        name: {
            trial: dopamine_responses(data, trial)[at].median()
            for trial in data.trial.values.tolist()
        }
        for name, data in datasets.items()
    }
    table = pd.DataFrame(rows).T.rename_axis(index="trained", columns="tested")
    table.attrs = {name: data.attrs for name, data in datasets.items()}
    return table


def drawn_signals(data: xr.Dataset) -> list[str]:
    """What a figure shows unasked. `ramp` stands for the cells' states, where it can be found."""
    names = [str(name) for name, values in data.data_vars.items() if "network" in values.dims]
    drawn = [name for name in names if data[name].attrs.get("drawn")]
    if "cell_state" in drawn:
        place = drawn.index("cell_state")
        drawn[place : place + 1] = ["ramp"] if _trial_with_ramp(data) else []
    spare = [name for name in names if name not in drawn and data[name].ndim == 3]
    return (drawn + spare[: max(0, 2 - len(drawn))]) or names


def title_of(data: xr.Dataset, signal: str) -> str | None:
    """None if the probe does not have that signal."""
    if signal == "ramp":
        return "Steepest cell's state, from rest" if _trial_with_ramp(data) else None
    if (values := _signal(data, signal)) is None:
        return None
    title = values.attrs.get("long_name", signal)
    if signal not in data.data_vars:
        return f"{title} {signal.rpartition('_')[2]}"
    return f"{title}, mean" if values.ndim > 3 else str(title)


def _signal(data: xr.Dataset, signal: str) -> xr.DataArray | None:
    """One element of a signal is named as its column is, such as `cell_state_0`."""
    whole, _, index = signal.rpartition("_")
    if signal in data.data_vars:
        return data[signal]
    if index.isdecimal() and whole in data.data_vars and data[whole].ndim > 3:
        return data[whole][..., int(index)] if int(index) < data[whole].shape[3] else None
    return None


def spread(data: xr.Dataset, signal: str) -> Array:
    """A signal's quartiles over the networks, as [quartile, trial, time]."""
    if signal == "ramp":
        # Which cell ramps, and which way, differs by network, so a plain mean would show nothing.
        cells = leading_cells(data, _trial_with_ramp(data) or "")
        state = data.cell_state.values[:, np.arange(len(cells)), :, cells["cell"]]
        signs = np.where(cells["slope_per_s"] < 0, -1, 1)[:, None, None]
        return quartiles((state - state[..., :1]) * signs)
    values = np.asarray(_signal(data, signal))
    return quartiles((values.mean(axis=3) if values.ndim > 3 else values).swapaxes(0, 1))


def _trial_with_ramp(data: xr.Dataset) -> str | None:
    """The first with room for one between its cue and its reward."""
    if "cell_state" not in data or "cell" not in data.cell_state.dims:
        return None
    paid, cued = data.us.values != 0, data.cs.values.any(axis=2)
    onsets = np.where(cued.any(axis=1), cued.argmax(axis=1), np.argmax(data.time.values >= 0))
    fitting = data.trial.values[paid.any(axis=1) & (paid.argmax(axis=1) >= onsets + 2)]
    return str(fitting[0]) if fitting.size else None


def _dataset(probe: Probed) -> xr.Dataset:
    return probe if isinstance(probe, xr.Dataset) else probe.to_xarray()


def _trial(probe: Probed, trial: str, signal: str = "cs") -> xr.Dataset:
    data = _dataset(probe)
    if signal not in data:
        raise ValueError(f"This needs the signal {signal!r}, which the probe or its model lacks.")
    if trial not in data.trial:
        raise ValueError(
            f"This needs a probe with the trial {trial!r}. "
            f"Its trials are {', '.join(data.trial.values[:20])}; name one with `trial=`."
        )
    return data.sel(trial=trial)


def _step(data: xr.Dataset) -> float:
    return round(float(data.time[1] - data.time[0]), 9)


def _cue_time(data: xr.Dataset, cue: str | None = None) -> float | None:
    """When that cue, or else the first, comes on."""
    on = (data.cs.max("cue") if cue is None else data.cs.sel(cue=cue)) > 0
    return float(on.idxmax("time")) if on.any() else None


def _reward_time(data: xr.Dataset) -> float:
    if not data.us.any():
        raise ValueError(f"The trial {data.trial.item()!r} has no reward.")
    return float((data.us != 0).idxmax("time"))
