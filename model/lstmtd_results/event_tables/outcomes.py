"""Whether each logged reward was given, and how large it was."""

import pandas as pd

from lstmtd_model.validation import InputError
from lstmtd_results.event_tables.labels import Occurrences
from lstmtd_results.event_tables.tables import key_of, stem_of
from lstmtd_results.recording_schemas import Mapping

_WITHHELD = {"omission", "omitted", "omit", "unrewarded", "no reward", "no_reward", "noreward"}
_NO = _WITHHELD | {"0", "false", "no", "n", "f", "none", "miss", "nothing"}
_YES = {"1", "true", "yes", "y", "t", "reward", "rewarded", "hit", "given", "delivered"}
# Words of headers.
REWARDS = {
    "reward",
    "rewards",
    "rew",
    "us",
    "water",
    "sucrose",
    "pellet",
    "pellets",
    "juice",
    "food",
}
_GIVEN = {"rewarded", "delivered", "given", "reinforced", "paid"}
_NOT_GIVEN = {"omitted", "omission", "omit", "unrewarded", "withheld"}
_SIZES = {
    "size", "ul", "µl", "μl", "ml", "mg", "volume", "vol", "amount", "magnitude", "mag", "drops",
    "n", "num", "count",
}  # fmt: skip
_DOUBTFUL = {"outcome", "result", "correct", "hit", "success", "catch", "probe", "feedback"}
_EMPTY_WORDS = {"is", "was", "trial", "flag", "of", "in", "got", "type", "value", "id"}


def sizes_of(
    name: str, item: Occurrences, mapping: Mapping, notes: list[str]
) -> "pd.Series[float]":
    """For each of the reward's rows: its size, which is 0 if it was not given."""
    flag, size, doubtful = columns_for(name, item, mapping)
    for column in doubtful:
        raise InputError(
            "size_column" if is_sized(item, column) else "outcome_column",
            f"the column {column!r} might say whether each {name!r} was given, or how large it "
            "was. Name it as the `outcome_column` or the `size_column`, or else as an "
            "`ignore_column`",
        )
    table, sizes = item.source.table, pd.Series(1.0, item.rows)
    if flag:
        said = table.cells.loc[item.rows, flag].map(key_of)
        for row in said.index[~said.isin(_YES | _NO)]:
            raise InputError(f"row {row}", f"{said[row][:40]!r} in {flag!r} is neither 1 nor 0")
        turned = bool(_NOT_GIVEN & set(stem_of(flag))) and not said.isin(_WITHHELD).any()
        sizes[said.isin(_NO) != turned] = 0
    if size:
        logged = table.numbers(size, item.rows)
        for row in logged.index[logged.isna() & (sizes != 0)]:
            raise InputError(f"row {row}", f"{name!r} has no size in {size!r}; write 0 for none")
        sizes *= logged.fillna(0)
    if omitted := int((sizes == 0).sum()):
        count = "some" if mapping.partial else f"{omitted} of {len(sizes)}"
        notes.append(f"By the column {flag or size!r}, {count} {name!r} were not given.")
    return sizes


def columns_for(
    name: str, item: Occurrences, mapping: Mapping
) -> tuple[str | None, str | None, list[str]]:
    """The column of flags, that of sizes, and any others that might be one or the other."""
    source, table = item.source, item.source.table
    flag = table.column("outcome_column", mapping.outcome_column)
    size = table.column("size_column", mapping.size_column)
    rewards, doubtful = REWARDS | set(stem_of(name)) - {"time"}, []
    told = flag, size
    for column in table.columns:
        if column in (item.onset, item.offset, item.duration, source.edge, *told):
            continue
        if source.is_time(column) or (column == source.label and not item.is_column):
            continue
        words = set(stem_of(column)) - _EMPTY_WORDS
        values = set(table.cells.loc[item.rows, column].unique())
        values = set(map(key_of, values))
        if values <= {"", "n/a", "na", "nan"}:
            continue
        own, is_flag = words - rewards, values <= _YES | _NO
        matters = len(values) > 1 or bool(values & _NO)
        if is_flag and not flag and words and own <= _GIVEN | _NOT_GIVEN:
            flag = column
        elif not size and words & rewards and own and own <= _SIZES and table.is_numeric(column):
            size = column
        elif (
            matters
            and not any(told)
            and not (size and table.cells[column].equals(table.cells[size]))
        ):
            suspect = words and own <= _GIVEN | _NOT_GIVEN | _SIZES | _DOUBTFUL
            doubtful += [column] if suspect or values & _WITHHELD else []
    return flag, size, [column for column in doubtful if is_sized(item, column) or not flag]


def is_sized(item: Occurrences, column: str) -> bool:
    table = item.source.table
    values = set(table.cells.loc[item.rows, column].map(key_of))
    return table.is_numeric(column) and not values <= _YES | _NO
