"""Exports whole experiments, and imports them through the commit path that workers use."""

import json
import re
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast, get_args

import numpy as np
from numpy.typing import DTypeLike

from lstmtd_model.arrays import Array
from lstmtd_model.kinds import released
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.capacity import SearchPlan
from lstmtd_model.studies.condition import Condition
from lstmtd_model.studies.sweep import Point, expand
from lstmtd_model.training import checkpoint, curves, trial_records
from lstmtd_model.training.cohort import Advance, Cohort, Part, RecordedPart
from lstmtd_model.training.trial_records import TrialRecords
from lstmtd_model.validation import parse
from lstmtd_results.bundles import FORMAT_VERSION, MANIFEST, Bundle, Manifest, StoredCondition
from lstmtd_results.datasets import probe_dataset
from lstmtd_results.packed_probes import with_signals
from lstmtd_service import blobs
from lstmtd_service.errors import Unavailable, Unfinished
from lstmtd_service.experiments import probing
from lstmtd_service.experiments.admission import Effort, check_counts, plan_of
from lstmtd_service.settings import Settings
from lstmtd_service.store import (
    answers,
    conditions,
    experiments,
    idempotency,
    lifecycle,
    removal,
    tables,
    work,
)
from lstmtd_service.store.database import BATCH_BYTES, Connection, Database
from lstmtd_service.store.idempotency import Requester
from lstmtd_service.store.lifecycle import Plan
from lstmtd_service.store.members import members
from lstmtd_service.store.rows import ExperimentRow
from lstmtd_service.units import StoredCohort, TraceRow, summarise, trace_row

_PROBE = re.compile(r"probes/\d+\.json")
_TRACE = re.compile(r"conditions/(\d+)/traces/(\d+)-(\d+)-(\w+)-(\d+)\.npy")


def export_bundle(database: Database, experiment_id: str, path: Path) -> None:
    with (
        database.read() as connection,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        row = experiments.find(connection, experiment_id)
        if row.status != "succeeded":
            raise Unfinished(
                f"This experiment is {row.status}; only one that succeeded is bundled."
            )
        every = conditions.starting_at(connection, row.id)
        manifest = Manifest(
            format="lstmtd-bundle", format_version=FORMAT_VERSION, notes=row.notes,
            provenance=experiments.provenance(row), network_steps=row.network_steps,
            phase=row.phase, inherited=row.inherited, conditions=[c.number for c in every],
        )  # fmt: skip
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1, exclude_none=True))
        for condition in every:
            folder = f"conditions/{condition.number}"
            own = StoredCondition(
                values={k: v for k, v in condition.swept.items() if k not in row.inherited},
                spec=condition.condition.spec,
                shape=condition.condition.shape,
            )
            archive.writestr(f"{folder}/condition.json", own.model_dump_json())
            for name, blob in members(connection, row, condition):
                archive.writestr(f"{folder}/{name}.npy", blob)
        for number, (description, blob) in enumerate(answers.probes_of(connection, row.id)):
            archive.writestr(f"probes/{number}.json", json.dumps(description))
            archive.writestr(f"probes/{number}.npy", blob)


def import_bundle(
    bundle: Bundle, rerun: bool, requester: Requester, database: Database, settings: Settings
) -> str:
    """With `rerun`, only its spec and first weights are taken.

    The experiment is hidden until it is whole, so that it can be stored in short transactions.
    """
    cure = "ask the admin to raise it"
    settings.check("max_bundle_bytes", bundle.unpacked_bytes, "bundle", "unpacked bytes", cure)
    manifest = bundle.manifest
    spec = manifest.provenance.spec.model_copy(update={"start_from": None})
    points = _points(bundle, spec, settings)
    sized = [condition for _, condition in points.values()]
    for condition in sized if rerun else ():
        condition.require_model()
    plan = plan_of(spec, {} if rerun and spec.search else points, sized, settings)
    plan = plan._replace(phase=manifest.phase, inherited=manifest.inherited)
    with database.write() as connection:
        if earlier := experiments.submitted_before(connection, requester):
            return earlier
        unkeyed = requester._replace(idempotency_key=None)
        experiment_id = lifecycle.create(connection, plan, unkeyed, settings)
        lifecycle.change(connection, experiment_id, hidden=True, status=removal.IMPORTING)

    importing = _Import(bundle, plan, experiment_id, database)
    try:
        importing.add_origins()
        results = {} if rerun else importing.add_results(requester.owner)
        return importing.finish(requester, results)
    except BaseException:
        with suppress(Unavailable), database.write() as connection:  # else it goes once it is old
            lifecycle.change(connection, experiment_id, status="failed")
        raise
    finally:
        with suppress(Unavailable):
            removal.remove_hidden(database)


def _points(bundle: Bundle, spec: Spec, settings: Settings) -> dict[int, Point]:
    """Its conditions as they were trained, for which no model needs to be loaded."""
    count, effort, numbers = (
        check_counts(spec, settings),
        Effort(settings),
        bundle.manifest.conditions,
    )
    if bundle.manifest.format_version == 1:
        if not spec.search:
            return dict(enumerate(expand(spec, effort.count, released.resolve)[1]))
        numbers = [
            int(name.split("/")[1]) for name in bundle.names if name.endswith("/0.checkpoint.npy")
        ]
    if not numbers or not (spec.search or numbers == list(range(count))):
        raise ValueError("it does not list the conditions of its spec")
    settings.check("max_conditions", len(numbers), "bundle", "conditions", "ask the admin")

    points, search = {}, SearchPlan.of(spec) if spec.search else None
    for number in sorted(numbers):
        if search and bundle.manifest.format_version == 1:
            point = search.point_at(number, released.resolve)
        else:
            name = f"conditions/{number}/condition.json"
            own = parse(StoredCondition, bundle.json(name), name)
            point = Point(own.values, Condition.stored(own.spec.model_dump_json(), own.shape.text))
            fits = own.spec.networks == spec.networks and own.values.keys() >= spec.sweep.keys()
            if not fits or own.shape.cues != point.condition.task.cues:
                raise ValueError(f"{name} does not fit the spec")
        effort.count(point.condition)
        points[number] = point
    return points


class _Import:
    def __init__(self, bundle: Bundle, plan: Plan, experiment_id: str, database: Database) -> None:
        self.bundle, self.plan, self.id, self.database = bundle, plan, experiment_id, database

    def add_origins(self) -> None:
        spec, size = self.bundle.manifest.provenance.spec, 0
        origins: dict[tuple[int, int], Array] = {}
        for number, (_, condition) in self.plan.points.items():
            for first in range(0, spec.networks, conditions.COHORT_SIZE):
                name = f"conditions/{number}/{first}.origin.npy"
                if name in self.bundle.names or spec.start_from:
                    count = min(conditions.COHORT_SIZE, spec.networks - first)
                    shape = count, condition.shape.weight_count
                    weights = _array(self.bundle, name, condition.shape.precision, shape)
                    origins[number, first], size = weights, size + weights.nbytes
                if size > BATCH_BYTES:
                    with self._turn() as (connection, _):
                        lifecycle.set_origins(connection, self.id, origins)
                    origins, size = {}, 0
        with self._turn() as (connection, _):
            lifecycle.set_origins(connection, self.id, origins)

    def add_results(self, owner: str) -> dict[str, object]:
        """Store all that training made, and return the changes that make the row a finished one."""
        manifest = self.bundle.manifest
        source, steps = manifest.provenance, manifest.network_steps
        if not (0 <= steps < 2**63 and 0 <= source.engine_version < 2**31):
            raise ValueError("its manifest has impossible numbers")
        self._add_cohorts()
        for name in sorted(filter(_PROBE.fullmatch, self.bundle.names), key=lambda n: (len(n), n)):
            self._add_probe(name, owner)
        note = f"Imported from a bundle of experiment {source.experiment_id!a:.40}."
        return {
            "status": "succeeded",
            "progress": 1.0,
            "finished_at": time.time(),
            "engine_version": source.engine_version,
            "network_steps": steps,
            "notes": [*manifest.notes[-20:], note],
        }

    def finish(self, requester: Requester, results: dict[str, object]) -> str:
        start_from = self.bundle.manifest.provenance.spec.start_from
        spec: Spec = self.plan.spec.model_copy(update={"start_from": start_from})
        shown = {"hidden": False, "status": "queued", "idempotency_key": requester.idempotency_key}
        with self._turn() as (connection, row):
            idempotency.lock_owner(connection, requester)
            if earlier := experiments.submitted_before(connection, requester):  # sent twice at once
                lifecycle.change(connection, self.id, status="failed")
                return earlier
            text = spec.model_dump_json(exclude_none=True)
            lifecycle.change(connection, self.id, spec=text, **shown | results)
            if results:
                answers.reveal_probes(connection, self.id)
                lifecycle.notify(connection, row, "succeeded")
        return self.id

    @contextmanager
    def _turn(self) -> Iterator[tuple[Connection, ExperimentRow]]:
        with self.database.write_in_turn() as connection:
            if not (row := experiments.lock(connection, self.id)):
                raise Unavailable("The import was held up for too long; send the bundle again.")
            lifecycle.change(connection, self.id, created_at=time.time())  # a sign of life
            yield connection, row

    def _add_cohorts(self) -> None:
        traces = defaultdict(list)
        for match in filter(None, map(_TRACE.fullmatch, sorted(self.bundle.names))):
            traces[int(match[1]), int(match[2]) // conditions.COHORT_SIZE].append(match)
        while True:
            with self.database.read() as connection:
                pending = work.next_cohorts(connection, self.id, (), 1)
            if not pending:
                return
            done, outcomes, rows, size = [], [], list[tuple[int, TraceRow]](), 0
            for stored in pending:
                cohort = stored.cohort(self.plan.pool_curves)
                own = traces[stored.condition, stored.first_network // conditions.COHORT_SIZE]
                for trace in _traces(self.bundle, cohort, own):
                    rows.append((stored.condition, trace_row(trace)))
                    if (size := size + trace.values.nbytes) > BATCH_BYTES:
                        with self._turn() as (connection, _):
                            work.add_traces(connection, self.id, rows)
                        rows, size = [], 0
                done.append(stored)
                outcomes.append(summarise(cohort, _advance(self.bundle, stored, cohort)))
                size += len(outcomes[-1].checkpoint) + len(outcomes[-1].curves or b"")
                size += sum(map(len, (outcomes[-1].trials or {}).values()))
                if size > BATCH_BYTES:
                    break
            with self._turn() as (connection, row):
                work.store(connection, row, done, outcomes)
                work.add_traces(connection, self.id, rows)

    def _add_probe(self, name: str, owner: str) -> None:
        old_id = self.bundle.manifest.provenance.experiment_id
        text = self.bundle.archive.read(name).decode().replace(old_id, self.id)
        description = json.loads(text) | {"experiment_id": self.id}
        data = self.bundle.archive.read(name.replace(".json", ".npy"))
        probe_dataset(
            with_signals(probing.stored_probe(None, description), blobs.unpack(data))
        )  # fails unless the two fit
        with self._turn() as (connection, _):
            requester = Requester(owner, None, "")
            answers.insert(connection, tables.probes, description, data, requester, hidden=True)


def _advance(bundle: Bundle, stored: StoredCohort, cohort: Cohort) -> Advance:
    condition: Condition = cohort.condition
    stem, count = f"conditions/{stored.condition}/{stored.first_network}", stored.networks
    records = _array(bundle, f"{stem}.checkpoint.npy", checkpoint.dtype(condition.shape), (count,))
    blocks = records["blocks"]
    sound = (
        records["finished"] & (records["index"] == cohort.indices) & (blocks <= condition.blocks)
    )
    for name in "criterion_block", "passed_block":
        sound &= (records[name] >= 0) & (records[name] <= blocks)
    if not sound.all() or not all(
        np.isfinite(records[n]).all() for n in ("weights", "passed_weights")
    ):
        raise ValueError(f"{stem} has an impossible checkpoint")

    width = curves.columns(condition.design, bundle.manifest.provenance.engine_version).width
    if cohort.pool_curves:
        table = np.zeros((curves.bins(condition.blocks), 2, width), np.int64)
        if not stored.first_network:
            table = _array(bundle, f"{stem}.curves.npy", table.dtype, table.shape)
    else:
        table = _array(bundle, f"{stem}.curves.npy", "f4", (blocks.max(), count, width))
    return Advance(records, table, 0, trials=_trials(bundle, stem, cohort))


def _trials(bundle: Bundle, stem: str, cohort: Cohort) -> TrialRecords | None:
    if f"{stem}.responses.npy" not in bundle.names:
        return None
    design, most, parts = cohort.condition.design, trial_records.wanted(cohort.condition), []
    for name, like in trial_records.layout(design).none()._asdict().items():
        parts.append(part := blobs.unpack(bundle.archive.read(f"{stem}.{name}.npy")))
        allowed = {
            "network": cohort.indices,
            "trial": range(1, most + 1),
            "outcome": range(len(design.outcomes)),
        }
        if not (part.dtype == like.dtype and part.ndim == 1 and len(part)) or any(
            part[key].min() < span.start or part[key].max() >= span.stop
            for key, span in allowed.items()
        ):
            raise ValueError(f"{stem}.{name}.npy does not fit the spec")
    return TrialRecords(*parts)


def _traces(bundle: Bundle, cohort: Cohort, matches: list[re.Match[str]]) -> Iterator[RecordedPart]:
    condition, seen = cohort.condition, set()
    for match in matches:
        name, part = match[0], match[4]
        network, block, first_step = map(int, match.group(2, 3, 5))
        values = blobs.unpack(bundle.archive.read(name))
        fits = values.dtype == condition.shape.trace_dtype and values.ndim == 1 and len(values)
        inside = block <= condition.blocks and first_step < condition.block_steps
        inside &= network in cohort.indices and (network, block, part) not in seen
        if not (fits and inside and part in get_args(Part)):
            raise ValueError(f"{name} is no trace of this experiment")
        seen.add((network, block, part))
        yield RecordedPart(network, block, cast(Part, part), first_step, values)


def _array(bundle: Bundle, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> Array:
    array = blobs.unpack(bundle.archive.read(name))
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"{name} does not fit the spec")
    return array
