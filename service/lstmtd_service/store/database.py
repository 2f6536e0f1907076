"""Connections and transactions, on SQLite or PostgreSQL."""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from lstmtd_model.validation import InputError
from lstmtd_service.errors import DatabaseBusy, DatabaseUnavailable, DiskFull, Unavailable
from lstmtd_service.folder import DataFolder
from lstmtd_service.logs import log
from lstmtd_service.settings import Settings

Connection = sa.Connection
BATCH_BYTES = 16_000_000  # of one turn at a long job
_PATIENCE_S = 10
# The starts of SQLite's error names, and of PostgreSQL's codes.
_FULL = ("SQLITE_FULL", "SQLITE_IOERR", "53100")
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL", "53", "55P03", "57014")
_CLASHED = ("40",)
_GONE = ("SQLITE_CANTOPEN", "08", "57P", "25P03")
_END_STALLED = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'lstmtd' AND usename = current_user AND datname = current_database()
        AND wait_event_type = 'Client' AND state_change < now() - interval '{_PATIENCE_S} seconds'
        AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity)
"""


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        options: dict[str, object] = {"pool_size": 10, "max_overflow": 10, "hide_parameters": True}
        if self.file:
            options["connect_args"] = {"timeout": _PATIENCE_S, "isolation_level": None}
        else:
            arguments = {"connect_timeout": 5, "application_name": "lstmtd"}
            options |= {"pool_pre_ping": True, "connect_args": arguments}
        try:
            self.engine = sa.create_engine(url, **options)
        except ImportError:
            raise InputError("LSTMTD_DATABASE_URL", "needs lstmtd's 'postgres' extra") from None
        sa.event.listen(self.engine, "connect", self._configure)

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view."""
        begin = "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        return self._transaction(begin)

    def write(self) -> AbstractContextManager[Connection]:
        # A SQLite reader that starts to write fails at once if another has written meanwhile.
        return self._transaction("BEGIN IMMEDIATE" if self.file else None)

    @contextmanager
    def write_in_turn(self) -> Iterator[Connection]:
        """One part of a long job. SQLite's other writers poll, so they need a gap to get in."""
        with self.write() as connection:
            started = time.monotonic()
            yield connection
        if self.file:
            time.sleep(min(0.1, time.monotonic() - started))

    def ping(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql("SELECT version_num FROM alembic_version")

    def end_stalled(self) -> None:
        """Free a paused server's locks, whatever state its connection is in.

        PostgreSQL's own timeout does not run during a batch of rows, nor after one: the driver
        follows the batch with a request to flush, which stops the timer.
        """
        with self.write() as connection:
            connection.exec_driver_sql(_END_STALLED)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str | None) -> Iterator[Connection]:
        with explained(), self.engine.begin() as connection:
            if begin:
                connection.exec_driver_sql(begin)
            yield connection

    def _configure(self, connection: Any, _: object) -> None:
        if self.file:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA journal_size_limit = 16000000")
        else:
            # A process that is paused in mid-transaction must not hold its locks for ever.
            connection.execute(f"SET idle_in_transaction_session_timeout = '{_PATIENCE_S}s'")
            connection.commit()


@contextmanager
def explained() -> Iterator[None]:
    """Faults of the database, as opposed to faults in our SQL, become `Unavailable`."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise DatabaseBusy("The database is busy; try again shortly.") from error
    except sa.exc.DBAPIError as error:
        if refusal := _refusal(error):
            raise refusal from error
        raise


def _refusal(error: sa.exc.DBAPIError) -> Unavailable | None:
    code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)
    code, cause = code or "", str(error.orig).partition("\n")[0]
    if code.startswith(_FULL):
        return DiskFull(
            f"The database cannot write ({cause}); its disk is probably full. "
            "Nothing is lost, and training goes on once there is room."
        )
    if code.startswith(_BUSY):
        return DatabaseBusy(f"The database is busy ({cause}); try again shortly.")
    if code.startswith(_CLASHED):
        log("a transaction was rolled back", logging.WARNING, cause=str(error.orig))
        return DatabaseBusy(f"This clashed with another request ({cause}); try again.")
    never_reached = not code and isinstance(error, sa.exc.OperationalError)
    if error.connection_invalidated or never_reached or code.startswith(_GONE):
        return DatabaseUnavailable("The database does not answer; try again shortly.")
    return None


def _url(settings: Settings) -> sa.URL:
    if not settings.database_url:
        file = DataFolder(settings.data_dir).create().private_file("lstmtd.db")
        return sa.URL.create("sqlite", database=str(file))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError(
        "LSTMTD_DATABASE_URL",
        "must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE",
    )
