"""An uploaded file, inspected or made into a recording."""

import hashlib
import secrets
from pathlib import PurePath

from lstmtd_model.measures import inference
from lstmtd_model.measures.stepping import Stepped, default_step, median_interval
from lstmtd_results.event_tables.labels import Labelled
from lstmtd_results.event_tables.mapping import map_events
from lstmtd_results.event_tables.tables import read_table
from lstmtd_results.recording_schemas import Inspection, Layout, Mapping, Recording
from lstmtd_service.settings import Settings


def inspect(data: bytes, layout: Layout, settings: Settings) -> Inspection:
    return Labelled(read_table(data, layout, settings), layout).inspect()


def read(data: bytes, mapping: Mapping, owner: str, settings: Settings) -> Recording:
    table = Labelled(read_table(data, mapping, settings), mapping)
    events, left_out, notes = map_events(table, mapping)
    interval_s, name = median_interval(events), PurePath(mapping.filename).name
    step_s = mapping.step_s or default_step(interval_s)
    stepped = Stepped.of(events, step_s)
    advice = "" if mapping.step_s else "; the paper's LSTM learns best near 10"
    notes.append(
        f"The step is {step_s:g} s, so the median interval of {interval_s:g} s is "
        f"{stepped.interval} steps{advice}."
    )
    for place, cue in enumerate(stepped.cues if len(stepped.cues) > 1 else ()):
        own = [
            item.trial for item in stepped.trials if any(c == place for c, _, _ in item.trial.spans)
        ]
        if paid := sum(bool(trial.rewards) for trial in own):
            usual_s = stepped.clock.seconds(stepped.usual[place])
            notes.append(
                f"{paid} of {len(own)} {cue!r} count as rewarded, about {usual_s:g} s later."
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
