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
        return f"<Probe {self.id}: {self.data.population}, {list(self.data.trials)}>"

    @property
    def id(self) -> str | None:
        return self.data.id

    def to_xarray(self) -> "xr.Dataset":
        """Each signal by trial, network, time and cell or block, with the stimuli `cs` and `us`."""
        from lstmtd_service.formats.datasets import probe_dataset

        return probe_dataset(dict(self.data))

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each trial, network and time, and a column for each signal, cell and block."""
        from lstmtd_service.formats.datasets import population_columns, tidy

        return tidy(self.to_xarray()).assign(**population_columns(self.data.provenance))

    def plot(self) -> "Figure":
        """Medians and quartiles over networks: a row for each signal, a column for each trial."""
        from lstmtd.drawing import overlay

        return overlay({"": self})


def request_probe(
    transport: Transport, target: str, trials: Trials | None, **options: Any
) -> Probe:
    if isinstance(trials, str | Mapping | CustomTrial):
        trials = [trials]
    body = {"trials": trials, **options}
    return Probe(transport.ask(schemas.Probe, "POST", f"{target}/probes", body=body))
