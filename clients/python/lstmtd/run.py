"""One experiment on the server."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from pydantic import BaseModel

from lstmtd.errors import Error, ExperimentFailed
from lstmtd.populations import curve_sets, populations, probe_all
from lstmtd.probe import Probe, Trials, probe_spec, send_probe
from lstmtd.progress import progress_bar
from lstmtd.transport import Item, Transport
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.probe import Networks, ProbeSpec
from lstmtd_results import schemas
from lstmtd_results.figures.options import MOST_OVERLAID, Look
from lstmtd_results.naming import distinct_labels
from lstmtd_results.trial_schemas import Acquisition, NetworkTrials

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Run:
    """`info` is the server's latest word on it, which `refresh`, `wait` and `summary` renew."""

    def __init__(
        self,
        transport: Transport,
        info: schemas.Experiment,
        submit_again: Callable[[], object] | None = None,
    ) -> None:
        self._transport, self.info, self._submit_again = transport, info, submit_again
        self._path = f"experiments/{info.id}"

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}, {self.info.progress:.0%}>"

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def status(self) -> schemas.Status:
        return self.info.status

    @property
    def spec(self) -> Spec:
        return self.info.spec

    def refresh(self) -> Self:
        return self._renew("GET", self._path)

    def cancel(self) -> Self:
        return self._renew("POST", f"{self._path}/cancel")

    def resume(self) -> Self:
        return self._renew("POST", f"{self._path}/resume")

    def delete(self) -> None:
        self._transport.send("DELETE", self._path)

    def wait(self, timeout_s: float | None = None, *, progress: bool = True) -> Self:
        """Return once it has succeeded. Raises `ExperimentFailed`, or `TimeoutError`."""
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
        stalled = None
        with progress_bar(self.info.name or self.id, progress) as show:
            for event in self._transport.events(schemas.Progress, f"{self._path}/events"):
                show(event.progress)
                if event.stalled and event.stalled != stalled and progress:
                    print(f"Waiting. {event.stalled}", file=sys.stderr)
                stalled = event.stalled
                if event.error == schemas.INTERRUPTED and self._submit_again:
                    self._submit_again()  # whoever started it has given up, but we have not
                elif event.status not in schemas.ACTIVE:
                    break
                if deadline is not None and time.monotonic() >= deadline:
                    raise TimeoutError(f"Experiment {self.id} is still {event.status}.")
        if self.refresh().status != "succeeded":
            reason = f": {self.info.error}" if self.info.error else "; resume it to go on."
            raise ExperimentFailed(f"Experiment {self.id} ended as {self.status}{reason}")
        return self

    def summary(self) -> "pd.DataFrame":
        """For each condition, how many of its networks learned."""
        table = _table(self.refresh().info.conditions, schemas.ConditionSummary)
        return table.rename(columns={"index": "condition"}).set_index("condition")

    def condition(self, index: int = 0) -> schemas.ConditionDetail:
        """One condition, with its fully resolved spec."""
        return self._transport.ask(
            schemas.ConditionDetail, "GET", f"{self._path}/conditions/{index}"
        )

    def networks(self, condition: int | None = None) -> "pd.DataFrame":
        items = self._list(schemas.NetworkSummary, "networks", condition=condition, limit=1000)
        table = _table(items, schemas.NetworkSummary).astype({"criterion_block": "Int64"})
        return table.drop(columns="experiment_id").set_index("id")

    def curves(
        self, condition: int | None = None, *, each: bool = False, by_trial_type: bool = False
    ) -> "pd.DataFrame":
        """Learning curves: statistics over networks or, with `each`, a row for each network.

        They pool all trials, unless you ask for each trial type's dopamine.
        """
        from lstmtd_results.datasets import curves_datasets, tidy

        items = list(self.raw_curves(condition, each=each))
        if by_trial_type and not all(item.trial_types for item in items):
            raise Error("Release 0.1 kept no curves by trial type; train the experiment again.")
        pieces = (data for item in items for data in curves_datasets(item, by_trial_type))
        return _joined(map(tidy, pieces)).astype({"block": int})

    def raw_curves(
        self, condition: int | None = None, *, each: bool = False
    ) -> Iterable[schemas.Curves]:
        """The same as the server gives them, an item for each condition."""
        return self._transport.pages(
            schemas.Curves, f"{self._path}/curves", condition=condition, each=each
        )

    def trials(self, condition: int | None = None, network: int | None = None) -> "pd.DataFrame":
        """A row for each trial of training and each recorded network, with dopamine at its events.

        `complete` is 0 where training had more trials than the spec's `record.each_trial` kept.
        """
        from lstmtd_results.datasets import tidy, trials_dataset

        items = self._list(NetworkTrials, "trials", condition=condition, network=network)
        return _joined(tidy(trials_dataset(item)) for item in items)

    def acquisition(
        self, condition: int | None = None, network: int | None = None
    ) -> Iterator[Acquisition]:
        """The numbers that `plot_trials` draws, an item for each condition."""
        return self._list(Acquisition, "acquisition", condition=condition, network=network)

    def traces(self, condition: int | None = None, network: int | None = None) -> "pd.DataFrame":
        """The recorded training signals, a row for each step."""
        from lstmtd_results.datasets import traces_table

        items = self._list(schemas.Trace, "traces", condition=condition, network=network)
        by_condition = groupby(items, lambda item: item.condition)
        table = _joined(traces_table(list(traces)) for _, traces in by_condition)
        return table.astype(dict.fromkeys(table.select_dtypes("category"), str))

    def methods(self) -> str:
        """A paragraph for a paper's methods, with its references."""
        methods = self._transport.ask(schemas.Methods, "GET", f"{self._path}/methods")
        return "\n\n".join([methods.text, *methods.references])

    def save_bundle(self, file: str | os.PathLike[str]) -> None:
        """The whole experiment as one zip, which `Lab.import_bundle` reads."""
        self._transport.download(f"{self._path}/bundle", Path(file))

    def ranking(self, by: Sequence[str] = ()) -> "pd.DataFrame":
        """A sweep's conditions, best first. Swept fields that are not in `by` are pooled."""
        fields = [by] if isinstance(by, str) else list(by)
        table = _table(self._list(schemas.Rank, "ranking", by=fields), schemas.Rank)
        interval = table.pop("success_interval")
        return table.assign(
            success_low=[i[0] for i in interval], success_high=[i[1] for i in interval]
        )

    def capacities(self) -> "pd.DataFrame":
        """The outcome of each repeat of a search. `summary` has each interval's successes."""
        table = _table(self._list(schemas.Capacity, "capacities"), schemas.Capacity)
        return table.drop(columns=["interval_s", "reached_criterion", "networks"])

    def probe(
        self,
        trials: Trials | None = None,
        *,
        signals: list[str] | None = None,
        condition: int | None = None,
        networks: Networks | None = None,
        warm_up_trials: int = 2,
        store: bool = True,
    ) -> Probe:
        """Play named or custom trials to frozen copies of the networks.

        By default those that learned answer if they are at least half, and otherwise all do.
        """
        spec = probe_spec(
            trials, signals=signals, condition=condition, networks=networks,
            warm_up_trials=warm_up_trials, store=store,
        )  # fmt: skip
        return self.send_probe(spec)

    def send_probe(self, spec: ProbeSpec) -> Probe:
        return send_probe(self._transport, self._path, spec)

    def plot(self, trials: Trials | None = None, **look: Unpack[Look]) -> "Figure":
        """Probe every condition, and overlay them."""
        from lstmtd_results.figures.probes import draw_probes

        return draw_probes(probe_all(populations([[self]])[0], probe_spec(trials)), **look)

    def plot_curves(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.curves import draw_curves

        return draw_curves(curve_sets(populations([[self]])), **look)

    def plot_trials(
        self, condition: int | None = None, network: int | None = None, **look: Unpack[Look]
    ) -> "Figure":
        """Acquisition, as a heat map of dopamine by trial and time. `signals` picks its panels."""
        from lstmtd_results.figures.acquisition import draw_acquisition

        items = list(islice(self.acquisition(condition, network), MOST_OVERLAID + 1))
        if len(items) > MOST_OVERLAID:
            raise ValueError(f"A figure holds {MOST_OVERLAID} conditions; name one.")
        values = {item.index: item.values for item in self.refresh().info.conditions}
        labels = distinct_labels([(item.condition, values[item.condition]) for item in items])
        return draw_acquisition([*zip(labels, items, strict=True)], **look)

    def plot_heat_map(
        self, x: str | None = None, y: str | None = None, **look: Unpack[Look]
    ) -> "Figure":
        """Success over two swept fields, by default the first two, pooling the others."""
        from lstmtd_results.figures.sweeps import draw_heat_map

        others = [path for path in self.spec.sweep if path not in (x, y)]
        axes = [path or others.pop(0) for path in (y, x) if path or others]
        return draw_heat_map(
            self.ranking(axes), {path: self.spec.sweep[path] for path in axes}, **look
        )

    def plot_capacity(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.sweeps import draw_capacity

        return draw_capacity(self.summary(), self.capacities(), **look)

    def _renew(self, method: str, path: str) -> Self:
        self.info = self._transport.ask(schemas.Experiment, method, path)
        return self

    def _list(self, model: type[Item], name: str, **query: object) -> Iterator[Item]:
        return self._transport.pages(model, f"{self._path}/{name}", **query)


def _table(items: Iterable[BaseModel], model: type[BaseModel]) -> "pd.DataFrame":
    from lstmtd_results.datasets import answers_table

    return answers_table(items, model)


def _joined(pieces: "Iterable[pd.DataFrame]") -> "pd.DataFrame":
    import pandas as pd

    tables = list(pieces)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
