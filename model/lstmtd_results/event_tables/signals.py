"""A recorded signal, such as photometry."""

from lstmtd_model.arrays import Array
from lstmtd_model.validation import InputError
from lstmtd_results.event_tables.labels import Labelled
from lstmtd_results.event_tables.tables import numbers, read_table
from lstmtd_results.limits import NoLimits
from lstmtd_results.recording_schemas import Layout


def read_signal(data: bytes, layout: Layout) -> tuple[Array, Array]:
    """A recorded signal's times in seconds, in order, and its values."""
    table = read_table(data, layout, NoLimits())
    labelled = Labelled(table, layout)
    others = [name for name in labelled.columns if name != labelled.time]
    if not labelled.time or len(others) != 1:
        raise InputError("file", "must have two columns: a time, such as time_s, and the signal")
    times = labelled.seconds(labelled.time, table.index).sort_values(kind="stable")
    if (bad := times[times.isna() | times.duplicated()]).size:
        raise InputError(f"row {bad.index[0]}", "its time is missing or repeated")
    return times.to_numpy(), numbers(table, others[0])[times.index].to_numpy()
