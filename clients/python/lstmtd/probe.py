"""What frozen networks answered."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import orjson

from lstmtd.errors import as_invalid_input
from lstmtd.transport import Transport, encode
from lstmtd_model.specs.probe import CustomTrial, ProbeSpec
from lstmtd_model.validation import parse
from lstmtd_results import packed_probes, schemas
from lstmtd_results.figures.options import Look

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

Trial = str | Mapping[str, object] | CustomTrial
Trials = Trial | Sequence[Trial]


class Probe:
    def __init__(self, data: schemas.ProbeData) -> None:
        self._answer = data  # whose trials may be arrays

    @cached_property
    def data(self) -> schemas.ProbeData:
        """The answer as the API's JSON has it."""
        text = orjson.dumps(
            self._answer.trials, lambda array: array.copy(), orjson.OPT_SERIALIZE_NUMPY
        )
        return self._answer.model_copy(update={"trials": orjson.loads(text)})

    def __repr__(self) -> str:
        return f"<Probe {self.id}: {self._answer.population}, {list(self._answer.trials)}>"

    @property
    def id(self) -> str | None:
        return self._answer.id

    @property
    def condition(self) -> int:
        return self._answer.condition

    @property
    def population(self) -> str:
        """Which networks answered, in words."""
        return self._answer.population

    def to_xarray(self) -> "xr.Dataset":
        """Each signal by trial, network, time and cell or block, with the stimuli `cs` and `us`."""
        from lstmtd_results.datasets import probe_dataset

        return probe_dataset(self._answer).astype(float)

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each trial, network and time, and a column for each signal, cell and block."""
        from lstmtd_results.datasets import population_columns, tidy

        return tidy(self.to_xarray()).assign(**population_columns(self._answer))

    def to_csv_table(self) -> "pd.DataFrame":
        """As `to_dataframe`, with no more digits than the networks have."""
        table, signals = self.to_dataframe(), tuple(next(iter(self._answer.trials.values())))
        columns = [name for name in table.columns if name.startswith(signals)]
        return table.astype(dict.fromkeys(columns, self._answer.provenance.spec.precision))

    def plot(self, trials: str | Sequence[str] | None = None, **look: Unpack[Look]) -> "Figure":
        """Medians and quartiles over networks: a row for each signal, a column for each trial."""
        from lstmtd_results.figures.probes import draw_probes

        columns = [trials] if isinstance(trials, str) else trials
        return draw_probes({("", ""): self.to_xarray()}, columns, **look)


def probe_spec(trials: Trials | None, **options: object) -> ProbeSpec:
    listed = [trials] if isinstance(trials, str | Mapping | CustomTrial) else trials
    with as_invalid_input():
        return parse(ProbeSpec, json.loads(encode({"trials": listed, **options})))


def send_probe(transport: Transport, target: str, spec: ProbeSpec) -> Probe:
    return fetch_probe(transport, "POST", f"{target}/probes", spec)


def fetch_probe(transport: Transport, method: str, path: str, spec: ProbeSpec | None) -> Probe:
    accept = f"{packed_probes.MEDIA_TYPE}, application/json"
    response = transport.send(method, path, body=spec, accept=accept)
    if response.headers["Content-Type"] == packed_probes.MEDIA_TYPE:
        return Probe(packed_probes.unpack(response.content))
    return Probe(schemas.ProbeData.model_validate_json(response.content))
