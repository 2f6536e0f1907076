"""Neurodata Without Borders, in which each simulated sweep follows the last, as a rig's would."""

import json
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from lstmtd_model.arrays import Array
from lstmtd_results.datasets import Sweeps
from lstmtd_service.errors import MissingExtra
from lstmtd_service.formats.hdf5 import Guarded, Names, guarded

try:
    import pynwb
    from hdmf.common import VectorData
    from hdmf.data_utils import GenericDataChunkIterator
except ImportError:
    raise MissingExtra("NWB needs lstmtd's 'nwb' extra on the server.") from None


class _Spool(GenericDataChunkIterator):  # type: ignore[misc]
    """A column that waits on disk, so that no export needs to fit in memory."""

    def __init__(self, path: Path, target: Guarded) -> None:
        self._path, self._target = path, target
        super().__init__(buffer_gb=0.005, chunk_mb=1)

    def _get_data(self, selection: tuple[slice]) -> Array:
        self._target.check()
        (rows,) = selection
        return np.fromfile(self._path, float, rows.stop - rows.start, offset=8 * int(rows.start))

    def _get_maxshape(self) -> tuple[int]:
        return (self._path.stat().st_size // 8,)

    def _get_dtype(self) -> np.dtype[np.float64]:
        return np.dtype(np.float64)


def write_nwb(
    path: Path,
    tables: Iterable[pd.DataFrame],
    columns: dict[str, str],
    layout: Sweeps,
    provenance: Mapping[str, object],
    species: str | None,
) -> None:
    """The columns that tell sweeps apart become the trials table, and the rest become series.

    `columns` has the unit of each.
    """
    layout = layout._replace(labels=[name for name in layout.labels if name in columns])
    series = [name for name in columns if name not in layout.labels]
    if not layout.labels:
        series.remove(layout.time)
    spools = {name: path.with_suffix(f".{number}") for number, name in enumerate(series)}
    clock, times = _Clock(layout), path.with_suffix(".times")
    for table in tables:
        table = table.reindex(columns=list(columns))
        _append(times, clock.place(table))
        for name, spool in spools.items():
            _append(spool, table[name].to_numpy(float))

    file = pynwb.NWBFile(
        session_description="Signals of simulated networks, made by lstmtd",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.now(UTC),
        experiment_description="Models of conditioning and dopamine; the notes have their spec",
        keywords=["simulation", "dopamine", "temporal-difference learning"],
        notes=json.dumps(provenance),
        subject=pynwb.file.Subject(
            subject_id=provenance["experiment_id"], species=species, sex="U", age="P0D",
            description="Simulated networks, not an animal",
        ),
    )  # fmt: skip
    if clock.sweeps:
        data = [
            VectorData(name=str(name), description=f"The sweep's {name}", data=values.tolist())
            for name, values in pd.concat(clock.sweeps).items()
        ]
        file.trials = pynwb.epoch.TimeIntervals(name="trials", description="Sweeps", columns=data)
    with guarded(path) as target:
        first, names = None, Names()
        for name, spool in spools.items() if clock.rows else ():
            timing = (
                {"rate": clock.rate}
                if clock.rate
                else {"timestamps": first or _Spool(times, target)}
            )
            added = pynwb.TimeSeries(
                name=names[name], data=_Spool(spool, target),
                unit="a.u." if columns[name] == "1" else columns[name],
                description=f"The model's {name}", **timing,
            )  # fmt: skip
            file.add_acquisition(added)
            first = first or added
        with h5py.File(target, "w") as hdf5, pynwb.NWBHDF5IO(file=hdf5, mode="w") as writer:
            writer.write(file)


class _Clock:
    """Lays sweeps end to end, each with its own step and its own spacing of samples."""

    def __init__(self, layout: Sweeps) -> None:
        self.layout, self.rows, self._end_s = layout, 0, 0.0
        self.sweeps: list[pd.DataFrame] = []
        self.rate: float | None = None  # for as long as every sample is evenly spaced

    def place(self, table: pd.DataFrame) -> Array:
        """The timestamps of the table's rows."""
        labels, time = table[self.layout.labels], table[self.layout.time].to_numpy(float)
        if self.layout.labels and len(table):
            step_s = self.layout.step_s or table["step_s"].iloc[0]
            starts = np.flatnonzero((labels != labels.shift()).any(axis="columns"))
            counts = np.diff(starts, append=len(table))
            lengths = time[starts + counts - 1] - time[starts] + step_s
            stops = (self._end_s + lengths.cumsum()).round(9)
            begins = np.r_[self._end_s, stops[:-1]]
            time = (time + np.repeat(begins - time[starts], counts)).round(9)
            sweeps = labels.iloc[starts].assign(start_time=begins, stop_time=stops)
            self.sweeps.append(sweeps[["start_time", "stop_time", *labels]])
            rate = self.rate if self.rows else 1 / step_s
            even = rate and abs(time * rate - (self.rows + np.arange(len(time)))).max() < 1e-3
            self.rate, self._end_s = rate if even else None, stops[-1]
        self.rows += len(table)
        return time


def _append(spool: Path, values: Array) -> None:
    with spool.open("ab") as output:
        output.write(values.tobytes())  # NumPy's own `tofile` would not say that the disk is full
