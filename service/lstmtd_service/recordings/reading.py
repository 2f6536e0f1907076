"""An uploaded file, inspected or made into a recording."""

import hashlib
import secrets
from pathlib import PurePath

from lstmtd_model.arithmetic import Array
from lstmtd_model.validation import InputError
from lstmtd_service.recordings import inference
from lstmtd_service.recordings.labels import Labelled
from lstmtd_service.recordings.mapping import map_events
from lstmtd_service.recordings.schemas import Inspection, Layout, Mapping, Recording
from lstmtd_service.recordings.stepping import Stepped, default_step, median_interval
from lstmtd_service.recordings.tables import numbers, read_table
from lstmtd_service.settings import Settings


def inspect(data: bytes, layout: Layout, settings: Settings) -> Inspection:
    return Labelled(read_table(data, layout, settings), layout).inspect()


def read(data: bytes, mapping: Mapping, owner: str, settings: Settings) -> Recording:
    table = Labelled(read_table(data, mapping, settings), mapping)
    events, left_out, notes = map_events(table, mapping)
    interval_s, name = median_interval(events), PurePath(mapping.filename).name
    step_s = mapping.step_s or default_step(interval_s)
    stepped = Stepped.of(events, step_s)
    advice = "" if mapping.step_s else "; the model learns best near 10"
    notes.append(
        f"The step is {step_s:g} s, so the median interval of {interval_s:g} s is "
        f"{stepped.interval} steps{advice}."
    )
    if uncued := sum(not item.trial.spans for item in stepped.trials):
        notes.append(f"{uncued} rewards came long after any cue, and are trials of their own.")
    replay, design = (
        infer(stepped, name, notes) for infer in (inference.replay_spec, inference.design_spec)
    )
    return Recording(
        id=secrets.token_hex(8),
        name=name,
        owner=owner,
        input_hash=hashlib.sha256(data).hexdigest(),
        events=events,
        left_out=left_out,
        notes=notes,
        interval_s=interval_s,
        step_s=step_s,
        replay_spec=replay,
        design_spec=design,
    )


def read_signal(data: bytes, layout: Layout, settings: Settings) -> tuple[Array, Array]:
    """A recorded signal's times in seconds, in order, and its values."""
    table = read_table(data, layout, settings)
    labelled = Labelled(table, layout)
    others = [name for name in labelled.columns if name != labelled.time]
    if not labelled.time or len(others) != 1:
        raise InputError("file", "must have two columns: a time, such as time_s, and the signal")
    times = labelled.seconds(labelled.time, table.index).sort_values(kind="stable")
    if (bad := times[times.isna() | times.duplicated()]).size:
        raise InputError(f"row {bad.index[0]}", "its time is missing or repeated")
    return times.to_numpy(), numbers(table, others[0])[times.index].to_numpy()
