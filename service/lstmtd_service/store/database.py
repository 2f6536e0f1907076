"""Connections and transactions, on SQLite or PostgreSQL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from lstmtd_model.validation import InputError
from lstmtd_service.errors import DiskFull, Unavailable
from lstmtd_service.folder import DataFolder
from lstmtd_service.settings import Settings

Connection = sa.Connection
_PATIENCE_S = 10


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        options: dict[str, Any] = {"pool_size": 10, "max_overflow": 10, "hide_parameters": True}
        if self.file:
            options["connect_args"] = {"timeout": _PATIENCE_S, "isolation_level": None}
        else:
            options |= {"pool_pre_ping": True, "connect_args": {"connect_timeout": 5}}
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

    def ping(self) -> None:
        with self.read() as connection:
            connection.exec_driver_sql("SELECT version_num FROM alembic_version")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str | None) -> Iterator[Connection]:
        with explained(), self.engine.begin() as connection:
            if begin:
                connection.exec_driver_sql(begin)
            yield connection

    def _configure(self, connection: Any, _: Any) -> None:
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
        raise Unavailable("The database is busy; try again shortly.") from error
    except sa.exc.DBAPIError as error:
        if not (error.connection_invalidated or isinstance(error, sa.exc.OperationalError)):
            raise
        cause = str(error.orig).partition("\n")[0]
        if any(sign in cause for sign in ("disk is full", "No space left", "disk I/O error")):
            raise DiskFull(
                f"The database cannot write ({cause}); its disk is probably full. "
                "Nothing is lost, and training goes on once there is room."
            ) from error
        if "locked" in cause:
            raise Unavailable("Another process is writing to the database; try again.") from error
        raise Unavailable("The database does not answer; try again shortly.") from error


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
