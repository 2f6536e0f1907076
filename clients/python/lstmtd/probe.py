"""What frozen networks answered."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lstmtd.transport import Transport
from lstmtd_model.probe_spec import CustomTrial
from lstmtd_service import schemas

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

Trial = str | Mapping[str, Any] | CustomTrial
Trials = Trial | Sequence[Trial]


class Probe:
    def __init__(self, data: schemas.Probe) -> None:
        self.data = data

    def __repr__(self) -> str:
        return f"<Probe {self.id}: {len(self.data.network_ids)} networks, {list(self.data.trials)}>"

    @property
    def id(self) -> str | None:
        return self.data.id

    def to_xarray(self) -> "xr.Dataset":
        """Each signal by trial, network, time and cell or block, with the stimuli `cs` and `us`."""
        import numpy as np
        import xarray as xr

        data = self.data
        variables: dict[str, Any] = {}
        for signal in next(iter(data.trials.values())):
            values = np.array([trial[signal] for trial in data.trials.values()], float)
            variables[signal] = ("trial", "network", "time", *units_of(signal)), values
        variables["cs"] = ("trial", "time", "cue"), [item.cs for item in data.stimuli.values()]
        variables["us"] = ("trial", "time"), [item.us for item in data.stimuli.values()]
        coordinates = {
            "trial": list(data.trials),
            "network": data.network_ids,
            "time": ("time", data.time_s, {"units": "s"}),
            "cue": data.cues,
        }
        source = {"experiment_id": data.experiment_id, "condition": data.condition}
        source["networks"] = data.request.networks
        return xr.Dataset(variables, coordinates, source)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each trial, network and time, and a column for each signal, cell and block."""
        dataset = self.to_xarray()
        for name, values in list(dataset.data_vars.items()):
            for unit in {"cell", "block", "cue"} & set(values.dims):
                parts = {
                    f"{name}_{k}": values.sel({unit: k}, drop=True) for k in values[unit].values
                }
                dataset = dataset.drop_vars([name]).assign(parts)
        table = dataset.drop_dims("cue").to_dataframe(["trial", "network", "time"])
        return table.reset_index().rename(columns={"time": "time_s"})

    def plot(self) -> "Figure":
        """Medians and quartiles over networks: a row for each signal, a column for each trial."""
        from lstmtd.drawing import overlay

        return overlay({"": self})


def units_of(signal: str) -> tuple[str, ...]:
    """The axis that a signal has beyond time, if any."""
    return ("cell",) if signal.startswith("cell") else ("block",) if "gate" in signal else ()


def request_probe(
    transport: Transport, target: str, trials: Trials | None, **options: Any
) -> Probe:
    if isinstance(trials, str | Mapping | CustomTrial):
        trials = [trials]
    body = {"trials": trials, **options}
    return Probe(transport.ask(schemas.Probe, "POST", f"{target}/probes", body=body))
