"""A connection to a server."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx

from lstmtd import comparisons, specs
from lstmtd.comparisons import Comparison
from lstmtd.errors import NotFound, Unreachable, as_invalid_input, needing_the_full_install
from lstmtd.probe import Probe, Trials, fetch_probe, probe_spec, send_probe
from lstmtd.recordings import Prediction, Recording
from lstmtd.run import Run
from lstmtd.transport import Transport, no_key
from lstmtd.uploads import Source, key_of, send_events
from lstmtd_model.specs.comparison import ComparisonSpec
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.validation import InputError, clean_key, within
from lstmtd_results import job_schemas, schemas
from lstmtd_results import recording_schemas as recorded
from lstmtd_results.portal_schemas import Link

File = str | os.PathLike[str]
Result = Probe | Prediction | str  # or a path, such as "experiments/ID/curves"


class Lab:
    """Made by `lstmtd.local()` or `lstmtd.connect()`."""

    def __init__(self, transport: Transport, resources: ExitStack) -> None:
        self._transport, self._resources = transport, resources
        self._started: dict[str, None] = {}  # experiments' ids, parents first
        resources.callback(transport.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def url(self) -> str:
        return self._transport.url

    def submit(
        self, spec: specs.Source, *, reuse: bool = False, idempotency_key: str | None = None
    ) -> Run:
        """Queue an experiment, given as a dictionary, a `Spec` or a file's path.

        With `reuse`, an experiment that you submitted so before is returned instead of being
        trained again, and is resumed if it was cancelled.
        """
        return self._submit(_single(spec), reuse, idempotency_key)[0][0]

    def submit_chain(self, spec: specs.Source, *, reuse: bool = False) -> list[list[Run]]:
        """Queue a spec and the phases of its `then`, all or none, and return each phase's runs.

        A phase has one run for each condition of the phase before.
        """
        return self._submit(specs.load(spec).chain, reuse)

    def _submit(self, spec: Spec, reuse: bool, key: str | None = None) -> list[list[Run]]:
        answer = self._transport.ask(
            schemas.Submission, "POST", "experiments",
            body=spec, idempotency_key=key, query={"reuse": reuse and not key},
        )  # fmt: skip
        phases: list[list[schemas.Submitted]] = [[answer], *answer.then]
        self._started |= {item.id: None for phase in phases for item in phase if item.started}
        again = partial(self._submit, spec, reuse, key) if reuse else None
        chain = [[Run(self._transport, item, again) for item in phase] for phase in phases]
        if reuse and key and answer.status in ("cancelled", "failed"):
            self._started[chain[0][0].resume().id] = None
        return chain

    def interrupt(self) -> None:
        """Cancel what this connection queued or resumed, and nothing that it found under way.

        Another client that waits for one of these with `reuse` resumes it, and takes it over.
        """
        for key in reversed(self._started):  # children first, or they would fail with their parents
            with suppress(NotFound):
                query = {"interrupted": True}
                self._transport.send("POST", f"experiments/{key}/cancel", query=query)
        self._started.clear()

    def models(self) -> list[schemas.ModelEntry]:
        """The kinds of model that the server has, with their parameters and signals."""
        return list(self._transport.pages(schemas.ModelEntry, "models"))

    def estimate(self, spec: specs.Source) -> schemas.Estimate:
        """The resolved spec, the cost of all its phases and any warnings, without running it."""
        body = specs.load(spec).chain
        return self._transport.ask(schemas.Estimate, "POST", "estimates", body=body)

    def experiments(
        self,
        status: schemas.Status | None = None,
        *,
        name: str | None = None,
        tags: Mapping[str, str] | None = None,
        owner: str | None = None,
        created_after: date | str | None = None,
        created_before: date | str | None = None,
    ) -> Iterator[schemas.ExperimentSummary]:
        """Experiments, newest first. `name` is any part of one. Times without a zone are UTC."""
        return self._transport.pages(
            schemas.ExperimentSummary,
            "experiments",
            status=status,
            name=name,
            owner=owner,
            tag=[f"{key}:{value}" for key, value in (tags or {}).items()],
            created_after=created_after,
            created_before=created_before,
        )

    def experiment(self, experiment_id: str) -> Run:
        path = f"experiments/{_segment(experiment_id)}"
        return Run(self._transport, self._transport.ask(schemas.Experiment, "GET", path))

    def network(self, network_id: str) -> schemas.Network:
        """One network, with its weights."""
        return self._transport.ask(schemas.Network, "GET", f"networks/{_segment(network_id)}")

    def probe_network(
        self,
        network_id: str,
        trials: Trials | None = None,
        *,
        signals: list[str] | None = None,
        warm_up_trials: int = 2,
        store: bool = True,
    ) -> Probe:
        spec = probe_spec(trials, signals=signals, warm_up_trials=warm_up_trials, store=store)
        return send_probe(self._transport, f"networks/{_segment(network_id)}", spec)

    def stored_probe(self, probe_id: str) -> Probe:
        return fetch_probe(self._transport, "GET", f"probes/{_segment(probe_id)}", None)

    def stored_prediction(self, prediction_id: str) -> Prediction:
        path = f"predictions/{_segment(prediction_id)}"
        return Prediction(self._transport.ask(recorded.Prediction, "GET", path))

    def probes(
        self, *, experiment: str | None = None, owner: str | None = None
    ) -> Iterator[schemas.StoredResult]:
        """Stored probes, newest first."""
        return self._transport.pages(
            schemas.StoredResult, "probes", experiment=experiment, owner=owner
        )

    def predictions(
        self,
        *,
        experiment: str | None = None,
        recording: str | None = None,
        owner: str | None = None,
    ) -> Iterator[schemas.StoredResult]:
        """Stored predictions, newest first."""
        only = {"experiment": experiment, "recording": recording, "owner": owner}
        return self._transport.pages(schemas.StoredResult, "predictions", **only)

    def recordings(self) -> Iterator[recorded.RecordingSummary]:
        """Stored recordings, newest first."""
        return self._transport.pages(recorded.RecordingSummary, "recordings")

    def delete_probe(self, probe_id: str) -> None:
        self._transport.send("DELETE", f"probes/{_segment(probe_id)}")

    def delete_prediction(self, prediction_id: str) -> None:
        self._transport.send("DELETE", f"predictions/{_segment(prediction_id)}")

    def inspect(self, source: Source, **layout: object) -> recorded.Inspection:
        """An event table's labels, their counts and intervals, and its likely unit."""
        return send_events(
            self._transport, recorded.Inspection, "recordings/inspections", source, layout
        )

    def upload_recording(
        self,
        source: Source,
        *,
        cue: str | Sequence[str] = (),
        reward: str | Sequence[str] = (),
        **options: object,
    ) -> Recording:
        """Read a file, several files, a DataFrame, or a dictionary of arrays of times by label.

        docs/files.md explains the options.
        """
        query = options | {"cue": cue, "reward": reward}
        info = send_events(self._transport, recorded.Recording, "recordings", source, query)
        return Recording(self._transport, info)

    def recording(self, recording_id: str) -> Recording:
        info = self._transport.ask(
            recorded.Recording, "GET", f"recordings/{_segment(recording_id)}"
        )
        return Recording(self._transport, info)

    def compare(self, manifest: Any, *, progress: bool = True, **options: Any) -> Comparison:
        """Upload a manifest's files, and queue a comparison of models on them.

        The manifest is a file, a DataFrame or a list of rows. The options are those of reading,
        such as `cue` and `trace_column`, and of comparing, such as `models` and `naive`.
        """
        spec = {name: options.pop(name) for name in options.keys() & ComparisonSpec.model_fields}
        sessions, notes = comparisons.upload(self._transport, manifest, options, progress)
        comparison = self.submit_comparison(spec | {"sessions": sessions})
        comparison.notes = notes
        return comparison

    def submit_comparison(self, spec: Mapping[str, object]) -> Comparison:
        """Of stored recordings and traces. If you asked for the same before, that one goes on."""
        body = {name: spec[name] for name in sorted(spec) if spec[name] is not None}
        key = key_of(b"", [body, [model.version for model in self.models()]])
        info = self._transport.ask(
            job_schemas.Comparison, "POST", "comparisons", body=body, idempotency_key=key
        )
        comparison = Comparison(self._transport, info)
        return comparison.resume() if info.status in ("cancelled", "failed") else comparison

    def comparison(self, comparison_id: str) -> Comparison:
        path = f"comparisons/{_segment(comparison_id)}"
        return Comparison(self._transport, self._transport.ask(job_schemas.Comparison, "GET", path))

    def comparisons(self) -> Iterator[job_schemas.JobSummary]:
        """Stored comparisons, newest first."""
        return self._transport.pages(job_schemas.JobSummary, "comparisons")

    def upload_weights(self, weights: Sequence[Mapping[str, object]], spec: specs.Source) -> Run:
        """An experiment of your own networks, to probe or to train further."""
        body = {"weights": weights, "spec": _single(spec)}
        return Run(
            self._transport, self._transport.ask(schemas.Experiment, "POST", "networks", body=body)
        )

    def import_bundle(self, file: File, *, rerun: bool = False) -> Run:
        """A bundle as a new experiment. With `rerun`, it is trained again instead."""
        info = self._transport.ask(
            schemas.Experiment, "POST", "bundles", file=Path(file), query={"rerun": rerun}
        )
        return Run(self._transport, info)

    def download(self, result: Result, file: File, *, species: str | None = None) -> None:
        """Save a result in the format of the file's ending. DANDI needs NWB's `species`."""
        ending = Path(file).suffix.lower()[1:]
        path, _, query = _under_v1(result).partition("?")
        options = httpx.QueryParams(query).set("format", {"nc": "netcdf"}.get(ending, ending))
        options = options.set("species", species) if species else options
        self._transport.download(f"{path}?{options}", Path(file))

    def share(self, result: Result, expires_in_s: float = 7 * 86400) -> Link:
        """A link that opens one result without a key. Its `url` is whole, ready to embed."""
        body = {"path": f"/v1/{_under_v1(result)}", "expires_in_s": expires_in_s}
        link = self._transport.ask(Link, "POST", "links", body=body)
        return link.model_copy(update={"url": f"{self.url}/v1/{_under_v1(link.url)}"})

    def revoke(self, link_id: str) -> None:
        self._transport.send("DELETE", f"links/{_segment(link_id)}")


def local(
    data_dir: File | None = None,
    *,
    workers: int | None = None,
    models: File | Sequence[File] | None = None,
) -> Lab:
    """Use the server of this machine's data folder, starting one for the time being if need be.

    `models` are Python files with kinds of your own. The default is LSTMTD_MODELS.
    """
    return start_local(data_dir, workers, models, trains=True)


def start_local(
    data_dir: File | None = None, workers: int | None = None,
    models: File | Sequence[File] | None = None, *, trains: bool,
    meanwhile: Callable[[], None] | None = None,
) -> Lab:  # fmt: skip
    with needing_the_full_install("Starting a server"):
        from lstmtd import launcher

    paths = [models] if isinstance(models, str | os.PathLike) else models
    resources = ExitStack()
    server = launcher.local_server(data_dir, workers, paths, trains, meanwhile)
    url, key = resources.enter_context(server)
    return Lab(Transport(url, key, 10), resources)


def connect(url: str | None = None, api_key: str | None = None, *, retry_s: float = 30) -> Lab:
    """Use a running server. The defaults are LSTMTD_URL and LSTMTD_API_KEY.

    A server on this machine that holds your data folder needs no key. Requests that fail for a
    passing reason are repeated for `retry_s` seconds.
    """
    url = (url or os.environ.get("LSTMTD_URL", "")).strip().rstrip("/").removesuffix("/v1")
    with as_invalid_input():
        if not url.startswith(("http://", "https://")):
            raise InputError("url", "give the server's address, such as http://127.0.0.1:8000")
        if given := api_key or os.environ.get("LSTMTD_API_KEY"):
            with within("api_key" if api_key else "LSTMTD_API_KEY"):
                key = clean_key(given)
            return Lab(Transport(url, lambda: key, retry_s), ExitStack())
    try:
        from lstmtd import launcher

        return Lab(Transport(url, launcher.key_for(url), retry_s), ExitStack())
    except (ModuleNotFoundError, Unreachable):
        raise no_key(url) from None


def _single(spec: specs.Source) -> Spec:
    with as_invalid_input():
        first, *later = specs.load(spec).chain.phases()
        if later:
            raise InputError("then", "this is a chain of phases; use submit_chain")
    return first


def _segment(identifier: str) -> str:
    return quote(identifier, safe="").replace(".", "%2E") or "%20"


def _under_v1(path: Result) -> str:
    if not isinstance(path, str):
        path = f"{'probes' if isinstance(path, Probe) else 'predictions'}/{path.id}"
    route, mark, query = path.rpartition("/v1/")[2].partition("?")
    return "/".join(map(_segment, route.strip("/").split("/"))) + mark + query
