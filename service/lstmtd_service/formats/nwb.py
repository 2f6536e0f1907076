"""Neurodata Without Borders, in which each simulated sweep follows the last, as a rig's would."""

import json
import re
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lstmtd_service.errors import NotAcceptable
from lstmtd_service.formats.datasets import UNITS

try:
    import pynwb
    from hdmf.common import VectorData
    from hdmf.data_utils import GenericDataChunkIterator
except ImportError:
    raise NotAcceptable("NWB needs lstmtd's 'nwb' extra on the server.") from None


class _Spool(GenericDataChunkIterator):  # type: ignore[misc]
    """A column that waits on disk, so that no export needs to fit in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        super().__init__(buffer_gb=0.005, chunk_mb=1)

    def _get_data(self, selection: tuple[slice]) -> Any:
        (rows,) = selection
        return np.fromfile(self._path, float, rows.stop - rows.start, offset=8 * int(rows.start))

    def _get_maxshape(self) -> tuple[int]:
        return (self._path.stat().st_size // 8,)

    def _get_dtype(self) -> Any:
        return np.dtype(float)


def write_nwb(
    path: Path,
    tables: Iterable[pd.DataFrame],
    columns: list[str],
    labels: list[str],
    step_s: float | None,
    provenance: Mapping[str, Any],
) -> None:
    """The `labels` columns tell sweeps apart, and become the trials table; the rest become series.

    Without a `step_s`, the `time_s` column gives the timestamps.
    """
    spools = {
        name: path.with_suffix(f".{k}") for k, name in enumerate(columns) if name not in labels
    }
    sweeps, rows = [], 0
    for table in tables:
        table = table.reindex(columns=columns)
        for name, spool in spools.items():
            with spool.open("ab") as output:
                table[name].to_numpy(float).tofile(output)
        if labels:
            starts = np.flatnonzero((table[labels] != table[labels].shift()).any(axis="columns"))
            ends = np.append(starts[1:], len(table))[: len(starts)]
            sweeps.append(table[labels].iloc[starts].assign(first=rows + starts, end=rows + ends))
        rows += len(table)

    file = pynwb.NWBFile(
        session_description="Signals of simulated networks, made by lstmtd",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.now(UTC),
        experiment_description="The LSTM + TD model of Rivest, Kalaska & Bengio (2014)",
        keywords=["simulation", "dopamine", "temporal-difference learning"],
        notes=json.dumps(provenance),
        subject=pynwb.file.Subject(
            subject_id=provenance["experiment_id"], sex="U", age="P0D",
            description="Simulated networks, not an animal",
        ),
    )  # fmt: skip
    timing = {"rate": 1 / step_s} if step_s else {"timestamps": _Spool(spools.pop("time_s"))}
    for name, spool in spools.items() if rows else ():
        series = pynwb.TimeSeries(
            name=re.sub(r"[/:\\]", "_", name), data=_Spool(spool), unit=UNITS.get(name, "a.u."),
            description=f"The model's {name}", **timing,
        )  # fmt: skip
        file.add_acquisition(series)
        if not step_s:
            timing = {"timestamps": series if len(file.acquisition) == 1 else timing["timestamps"]}
    if rows and sweeps and step_s:
        table = pd.concat(sweeps)
        times = {"start_time": table.pop("first") * step_s, "stop_time": table.pop("end") * step_s}
        data = [
            VectorData(name=str(name), description=f"The sweep's {name}", data=values.tolist())
            for name, values in [*times.items(), *table.items()]
        ]
        file.trials = pynwb.epoch.TimeIntervals(name="trials", description="Sweeps", columns=data)
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)
