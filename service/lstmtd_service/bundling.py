"""Whole experiments out of the store and into it. An import takes a worker's way in."""

import json
import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from lstmtd_model import checkpoint, curves
from lstmtd_model.arithmetic import Array
from lstmtd_model.cohort import Advance, Cohort, Part, Trace
from lstmtd_model.condition import Condition
from lstmtd_model.spec import Spec
from lstmtd_model.validation import parse
from lstmtd_service import blobs, probing, schemas
from lstmtd_service.admission import admit
from lstmtd_service.errors import Conflict
from lstmtd_service.formats.bundles import FORMAT_VERSION, MANIFEST, Bundle, Manifest
from lstmtd_service.formats.datasets import probe_dataset
from lstmtd_service.jobs.unit import Share, summarise
from lstmtd_service.settings import Settings
from lstmtd_service.store import (
    answers,
    conditions,
    experiments,
    lifecycle,
    tables,
    training_records,
    work,
)
from lstmtd_service.store.database import Connection, Database
from lstmtd_service.store.lifecycle import Plan
from lstmtd_service.store.retries import Origin

_TRACE = re.compile(r"conditions/(\d+)/traces/(\d+)-(\d+)-(\w+)-(\d+)\.npy")


def export_bundle(database: Database, experiment_id: str, path: Path) -> None:
    with (
        database.read() as connection,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        row = experiments.find(connection, experiment_id)
        if row.status != "succeeded":
            raise Conflict(f"This experiment is {row.status}; only one that succeeded is bundled.")
        manifest = Manifest(
            format="lstmtd-bundle", format_version=FORMAT_VERSION, notes=row.notes,
            provenance=experiments.provenance(row), network_steps=row.network_steps,
        )  # fmt: skip
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1, exclude_none=True))
        for condition in conditions.every(connection, row.id):
            folder = f"conditions/{condition.number}"
            for name, blob in training_records.members(connection, row, condition.number):
                archive.writestr(f"{folder}/{name}.npy", blob)
        for number, (description, blob) in enumerate(answers.probes_of(connection, row.id)):
            archive.writestr(f"probes/{number}.json", json.dumps(description))
            archive.writestr(f"probes/{number}.npy", blob)


def import_bundle(
    bundle: Bundle, rerun: bool, origin: Origin, database: Database, settings: Settings
) -> str:
    """In one transaction. With `rerun`, only its spec and first weights are taken."""
    cure = "ask the admin to raise it"
    settings.check("max_bundle_bytes", bundle.unpacked_bytes, "bundle", "unpacked bytes", cure)
    spec = bundle.manifest.provenance.spec
    plan = admit(spec.model_copy(update={"start_from": None}), settings, database)
    origins = {}
    for number, (_, condition) in enumerate(plan.points):
        for first in range(0, plan.spec.networks, conditions.COHORT_SIZE):
            if (
                name := f"conditions/{number}/{first}.origin.npy"
            ) in bundle.names or spec.start_from:
                count = min(conditions.COHORT_SIZE, plan.spec.networks - first)
                shape = count, condition.shape.weight_count
                origins[number, first] = _array(bundle, name, condition.shape.precision, shape)
    with database.write() as connection:
        if earlier := experiments.submitted_before(connection, origin):
            return earlier
        experiment_id = lifecycle.create(connection, plan, origin, settings, origins)
        if not rerun:
            _restore(connection, bundle, plan, experiment_id, origin.owner)
        stored: Spec = plan.spec.model_copy(update={"start_from": spec.start_from})
        lifecycle.change(connection, experiment_id, spec=stored.model_dump_json(exclude_none=True))
    return experiment_id


def _restore(
    connection: Connection, bundle: Bundle, plan: Plan, experiment_id: str, owner: str
) -> None:
    traces = defaultdict(list)
    for match in filter(None, map(_TRACE.fullmatch, sorted(bundle.names))):
        traces[int(match[1]), int(match[2]) // conditions.COHORT_SIZE].append(match)
    work.start(connection, experiment_id)
    while shares := work.next_shares(connection, experiment_id, (), 1):
        outcomes = []
        for share in shares:
            cohort = share.cohort(plan.pool_curves)
            own = traces[share.condition, share.first_network // conditions.COHORT_SIZE]
            outcomes.append(summarise(cohort, _advance(bundle, share, cohort, own)))
        work.commit(connection, experiment_id, shares, outcomes)

    manifest = bundle.manifest
    source, steps = manifest.provenance, manifest.network_steps
    if not (0 <= steps < 2**63 and 0 <= source.engine_version < 2**31):
        raise ValueError("its manifest has impossible numbers")
    notes = [
        *manifest.notes[-20:],
        f"Imported from a bundle of experiment {source.experiment_id!a:.40}.",
    ]
    lifecycle.change(
        connection,
        experiment_id,
        engine_version=source.engine_version,
        network_steps=steps,
        notes=notes,
    )
    for name in sorted(name for name in bundle.names if re.fullmatch(r"probes/\d+\.json", name)):
        text = bundle.archive.read(name).decode().replace(source.experiment_id, experiment_id)
        description = json.loads(text) | {"experiment_id": experiment_id}
        signals = blobs.unpack(bundle.archive.read(name.replace(".json", ".npy")))
        parse(schemas.Probe, description | {"id": None, "trials": {}}, name)
        probe_dataset(probing.content(None, description, signals))  # fails unless the two fit
        answers.add(connection, tables.probes, description, signals, Origin(owner, None, ""))


def _advance(bundle: Bundle, share: Share, cohort: Cohort, traces: list[Any]) -> Advance:
    condition: Condition = cohort.condition
    stem, count = f"conditions/{share.condition}/{share.first_network}", share.networks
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

    if cohort.pool_curves:
        table = curves.pool(np.zeros((0, 1, len(curves.MEASURES))), 0, condition.blocks)
        if not share.first_network:
            table = _array(bundle, f"{stem}.curves.npy", table.dtype, table.shape)
    else:
        table = _array(
            bundle, f"{stem}.curves.npy", "f4", (blocks.max(), count, len(curves.MEASURES))
        )
    recorded = {}
    for name, _, network, block, part, first_step in (m.group(*range(6)) for m in traces):
        values = blobs.unpack(bundle.archive.read(name))
        fits = values.dtype == condition.shape.trace_dtype and values.ndim == 1 and len(values)
        inside = int(block) <= condition.blocks and int(first_step) < condition.block_steps
        inside &= int(network) in cohort.indices
        if not (fits and inside and part in get_args(Part)):
            raise ValueError(f"{name} is no trace of this experiment")
        trace = Trace(int(network), int(block), part, int(first_step), values)
        recorded[trace[:3]] = trace
    return Advance(records, table, 0, list(recorded.values()))


def _array(bundle: Bundle, name: str, dtype: Any, shape: tuple[int, ...]) -> Array:
    array = blobs.unpack(bundle.archive.read(name))
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"{name} does not fit the spec")
    return array
