"""What a finding's rule sees of one trained population."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lstmtd.run import Run
from lstmtd_model.arrays import Array
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_results.trial_schemas import Acquisition

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Group:
    """One condition of a design. Each array has a row for each network, and none is left out."""

    def __init__(self, run: Run, condition: int, probe: ProbeSpec) -> None:
        self.run, self.condition = run, condition
        own = {"condition": condition, "networks": "all", "signals": ["dopamine"], "store": False}
        self._probe = probe.model_copy(update=own)

    @cached_property
    def probe(self) -> "xr.Dataset":
        """The frozen networks' answers to the design's `probe`."""
        return self.run.send_probe(self._probe).to_xarray()

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """As `run.trials()` gives them."""
        return self.run.trials(self.condition)

    @cached_property
    def heat_maps(self) -> list[Acquisition]:
        """Each network's dopamine, by trial and time."""
        indices = (int(key.rpartition("-")[2]) for key in self.trials["network"].unique())
        return [next(self.run.acquisition(self.condition, index)) for index in indices]

    @property
    def was_read(self) -> bool:
        return bool({"probe", "trials"} & vars(self).keys())

    def at(self, trial: str, time_s: float) -> Array:
        """Dopamine on one step of a probe trial."""
        return self.over(trial, time_s, time_s)

    def over(self, trial: str, first_s: float, last_s: float) -> Array:
        """Dopamine summed over a stretch of a probe trial. NaN where the model has no value."""
        if trial not in self.probe.trial:
            raise ValueError(f"The design's probe has no trial {trial!r}; add it to probe.trials.")
        stretch = self.probe.dopamine.sel(trial=trial, time=slice(first_s - 1e-6, last_s + 1e-6))
        if not stretch.time.size:
            raise ValueError(f"The probe {trial!r} has no step from {first_s:g} to {last_s:g} s.")
        return np.asarray(stretch.sum("time", min_count=1))

    def courses(self, *trials: str, until_s: float) -> tuple[Array, dict[str, Array]]:
        """For a `Plot`: the times, and each of these probe trials' dopamine as [time, network]."""
        dopamine = self.probe.dopamine.sel(time=slice(None, until_s + 1e-6))
        return dopamine.time.to_numpy(), {n: dopamine.sel(trial=n).to_numpy().T for n in trials}

    def by_trial(self, column: str) -> Array:
        """A column of `trials`, as [network, trial], as far as every network has them."""
        grouped = self.trials.groupby("network", sort=False)[column]
        own = [rows.to_numpy(float) for _, rows in grouped]
        return np.stack([rows[: min(map(len, own))] for rows in own])


def slopes(x: ArrayLike, responses: ArrayLike) -> Array:
    """For each network, the slope of a straight line through responses [x, network]."""
    centred = np.asarray(x, float) - np.mean(np.asarray(x, float))
    return np.asarray(centred @ np.asarray(responses) / (centred @ centred))


def in_bins(responses: Array, size: int) -> Array:
    """The means of [network, trial] over each whole run of so many trials. NaN is left out."""
    runs = responses[:, : responses.shape[1] // size * size].reshape(len(responses), -1, size)
    return np.asarray(np.nansum(runs, axis=2) / np.isfinite(runs).sum(axis=2))
