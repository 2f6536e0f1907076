"""An uploaded file, inspected or made into a recording."""

import hashlib
import io
import secrets
from pathlib import PurePath

from lstmtd_model.measures import inference
from lstmtd_model.measures.stepping import Stepped, Timing, cued_lags, default_step
from lstmtd_results.event_tables import inspection
from lstmtd_results.event_tables.labels import Labels
from lstmtd_results.event_tables.mapping import map_events
from lstmtd_results.event_tables.sources import read_tables
from lstmtd_results.recording_schemas import Inspection, Layout, Mapping, Recording
from lstmtd_service.settings import Settings


def inspect(data: bytes, layout: Layout, settings: Settings) -> Inspection:
    tables = read_tables(io.BytesIO(data), layout, settings, inspecting=True)
    return inspection.inspect(Labels(tables, layout), layout)


def read(data: bytes, mapping: Mapping, owner: str, settings: Settings) -> Recording:
    labels = Labels(read_tables(io.BytesIO(data), mapping, settings), mapping)
    part = f" ({', '.join(mapping.where)[:100]})" if mapping.where else ""
    recording = Recording(
        id=secrets.token_hex(8),
        name=PurePath(mapping.filename).name + part,
        owner=owner,
        input_hash=hashlib.sha256(data).hexdigest(),
        **map_events(labels, mapping)._asdict(),
        reward_labels=mapping.reward + mapping.aversive,
        interval_s=None,
        step_s=None,
        replay_spec=None,
        design_spec=None,
    )
    recording.reading_notes = len(recording.notes)
    if not mapping.partial or cued_lags(recording.events):
        _add_specs(recording, mapping.step_s)
    return recording


def _add_specs(recording: Recording, given_step_s: float | None) -> None:
    interval_s, notes = Timing.of([recording.events]).interval_s, recording.notes
    step_s = given_step_s or default_step(interval_s)
    stepped = Stepped.of(recording.events, step_s)
    advice = "" if given_step_s else "; the paper's LSTM learns best near 10"
    notes.append(
        f"The step is {step_s:g} s, so the median interval of {interval_s:g} s is "
        f"{stepped.interval} steps{advice}."
    )
    for place, cue in enumerate(stepped.cues if len(stepped.cues) > 1 else ()):
        own = [
            item.trial for item in stepped.trials if any(c == place for c, _, _ in item.trial.spans)
        ]
        if paid := [len(trial.rewards) for trial in own if trial.rewards]:
            usual_s, most = stepped.clock.seconds(stepped.usual[place]), max(paid)
            notes.append(
                f"{len(paid)} of {len(own)} {cue!r} count as rewarded, about {usual_s:g} s later"
                + (f", with up to {most} rewards." if most > 1 else ".")
            )
    if uncued := sum(not item.trial.spans for item in stepped.trials):
        notes.append(f"{uncued} rewards came long after any cue, and are trials of their own.")
    recording.interval_s, recording.step_s = interval_s, step_s
    recording.replay_spec = inference.replay_spec(stepped, recording.name, notes)
    recording.design_spec = inference.design_spec(stepped, recording.name, notes)
