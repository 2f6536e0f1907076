"""Models compared on recorded dopamine."""

import os
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from lstmtd import uploads
from lstmtd.errors import ExperimentFailed, as_invalid_input
from lstmtd.progress import progress_bar
from lstmtd.transport import Transport
from lstmtd_model.specs.comparison import AnimalResponses, Outcome, Session
from lstmtd_model.validation import InputError, nearest
from lstmtd_results import job_schemas
from lstmtd_results.figures.options import Look
from lstmtd_results.recording_schemas import Recording
from lstmtd_results.schemas import ACTIVE, Status

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from lstmtd_results.manifests import Entry

_READERS = 3


class Comparison:
    """`notes` say how its files were read, if this program uploaded them."""

    def __init__(self, transport: Transport, info: job_schemas.Comparison) -> None:
        self._transport, self.info, self._path = transport, info, f"comparisons/{info.id}"
        self.notes: list[str] = []

    def __repr__(self) -> str:
        outcome = self.info.outcome
        return f"<Comparison {self.id}: {outcome.summary if outcome else self.status}>"

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def status(self) -> Status:
        return self.info.status

    @property
    def outcome(self) -> Outcome:
        """Its `verdict`, `best`, `summary`, `notes` and `methods`."""
        if not (outcome := self.info.outcome or self.refresh().info.outcome):
            reason = f": {self.info.error}" if self.info.error else "; wait for it, or resume it."
            raise ExperimentFailed(f"Comparison {self.id} is {self.status}{reason}")
        return outcome

    def refresh(self, wait_s: float | None = None) -> Self:
        self.info = self._transport.ask(
            job_schemas.Comparison, "GET", self._path, query={"wait": wait_s}
        )
        return self

    def cancel(self) -> Self:
        self._transport.send("POST", f"{self._path}/cancel")
        return self.refresh()

    def resume(self) -> Self:
        self._transport.send("POST", f"{self._path}/resume")
        return self.refresh()

    def delete(self) -> None:
        self._transport.send("DELETE", self._path)

    def wait(self, timeout_s: float | None = None, *, progress: bool = True) -> Self:
        """Return once it has succeeded. Raises `ExperimentFailed`, or `TimeoutError`."""
        deadline, told = time.monotonic() + (float("inf") if timeout_s is None else timeout_s), None
        with progress_bar("Comparing", progress) as show:
            while self.status in ACTIVE:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"Comparison {self.id} is still {self.status}.")
                show(self.refresh(0.5).info.progress)
                if progress and self.info.stalled not in (None, told):
                    print(f"Waiting. {(told := self.info.stalled)}", file=sys.stderr)
            show(self.info.progress)
        assert self.outcome
        return self

    def fits(self) -> "pd.DataFrame":
        """A row for each animal and model, with its held-out scores and its fitted values."""
        return self._table("fits")

    def ranking(self) -> "pd.DataFrame":
        return self._table("ranking")

    def similarity(self) -> "pd.DataFrame":
        """The correlation of each two models' regressors."""
        return self._table("similarity")

    def courses(self) -> "pd.DataFrame":
        """Each animal's mean trial of each type: measured, and as each model predicted it."""
        return self._table("courses")

    def trials(self) -> "pd.DataFrame":
        """The same for each trial's cue and reward."""
        return self._table("trials")

    def plot(self, **look: Unpack[Look]) -> "Figure":
        """The ranking."""
        from lstmtd_results.figures.comparisons import draw_ranking

        return draw_ranking(self.outcome, **look)

    def plot_courses(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.comparisons import draw_courses

        return draw_courses(self.outcome, self._responses, **look)

    def plot_trials(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.comparisons import draw_learning

        return draw_learning(self.outcome, self._responses, **look)

    def save_report(self, file: str | os.PathLike[str]) -> None:
        """One self-contained HTML page."""
        self._transport.download(f"{self._path}/report", Path(file))

    @cached_property
    def _responses(self) -> list[AnimalResponses]:
        return list(self._transport.pages(AnimalResponses, f"{self._path}/responses"))

    def _table(self, name: str) -> "pd.DataFrame":
        from lstmtd_results.comparison_tables import table

        return table(name, self.outcome, lambda: self._responses)


def upload(
    transport: Transport, manifest: Any, options: Mapping[str, Any], progress: bool
) -> tuple[list[Session], list[str]]:
    """A manifest's sessions, and notes on how they were read."""
    from lstmtd_results import manifests

    with as_invalid_input():
        for name in options.keys() - manifests.OPTIONS.keys():
            raise InputError(name, f"unknown option; {nearest(name, manifests.OPTIONS)}")
        entries = manifests.read(manifest)

    def one(entry: "Entry") -> tuple[Session, list[str]]:
        given = {**options, **entry.options}
        of_trace = {
            k.removeprefix("trace_"): given.pop(k) for k in list(given) if k.startswith("trace_")
        }
        query = given | {"animal": entry.animal, "day": entry.day, "partial": True}
        with uploads.about(f"the events in {entry.place}"):
            recording = uploads.send_events(
                transport, Recording, "recordings", entry.events, query, reuse=True
            )
        notes, trace = _notes(recording), None
        if entry.trace is not None:
            with uploads.about(f"the trace in {entry.place}", "trace_"):
                signal = uploads.read_trace(entry.trace, recording, of_trace)
                name = entry.trace.stem if isinstance(entry.trace, Path) else "trace"
                trace = uploads.send_trace(transport, recording.id, signal, name)
            notes += trace.notes
        return Session(
            animal=entry.animal, day=entry.day, recording=recording.id, trace=trace and trace.id
        ), notes

    sessions, by_note = [], dict[str, list[str]]()
    with (
        progress_bar("Reading", progress and len(entries) > 1) as show,
        ThreadPoolExecutor(_READERS) as pool,
    ):
        for session, notes in pool.map(one, entries):
            sessions.append(session)
            for note in notes:
                by_note.setdefault(note, []).append(f"{session.animal}, day {session.day}")
            show(len(sessions) / len(entries))
    notes = [_with_places(note, places, len(sessions)) for note, places in by_note.items()]
    return sessions, manifests.notes_on(entries) + notes


def _notes(recording: Recording) -> list[str]:
    """Those of its reading. The rest are about training on it alone."""
    left_out = [f"Left out: {', '.join(recording.left_out)}."] if recording.left_out else []
    absent = [f"There is no {cue!r}." for cue, spans in recording.events.cues.items() if not spans]
    return recording.notes[: recording.reading_notes] + left_out + absent


def _with_places(note: str, places: list[str], total: int) -> str:
    more = f", and {len(places) - 3} more" if len(places) > 3 else ""
    return note if len(places) == total else f"{'; '.join(places[:3])}{more}: {note}"
