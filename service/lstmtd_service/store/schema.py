"""Opening a database: it is brought up to this release's schema, or refused untouched."""

from contextlib import closing, nullcontext
from importlib.resources import files

import sqlalchemy as sa
from filelock import FileLock

from lstmtd_service.errors import Conflict, Unavailable
from lstmtd_service.settings import Settings
from lstmtd_service.store.database import Connection, Database, explained

_MIGRATION_LOCK = 0x6C73746D  # any number, as long as every release uses the same


def open_database(settings: Settings) -> Database:
    database = Database(settings)
    try:
        # Switching to WAL does not wait for other processes, so they take turns here.
        with FileLock(f"{database.file}.lock") if database.file else nullcontext():
            _upgrade(database)
    except (sa.exc.DatabaseError, Unavailable) as error:
        cause = getattr(error.__cause__, "orig", None) or error.__cause__ or error
        place = database.file or database.engine.url.set(query={})
        raise Unavailable(f"Cannot open {place}: {str(cause).splitlines()[0]}") from None
    return database


def _upgrade(database: Database) -> None:
    # Each migration's file starts with its revision.
    scripts = files("lstmtd_migrations").joinpath("versions").iterdir()
    known = sorted(script.name[:4] for script in scripts if script.name[:4].isdigit())
    with database.read() as connection:
        current = _known_revision(connection, known)
    if database.file:
        with explained(), closing(database.engine.connect()) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    if current == known[-1]:
        return
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "lstmtd_migrations:.")
    with database.write() as connection:
        if not database.file:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _known_revision(connection: Connection, known: list[str]) -> str | None:
    tables, revision = sa.inspect(connection).get_table_names(), None
    if "alembic_version" in tables:
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision is None and tables:
        raise Conflict(
            "This database holds tables that lstmtd did not make, so it was left untouched. "
            "Start on an empty one: LSTMTD_DATA_DIR=NEW_FOLDER lstmtd serve, "
            "or set LSTMTD_DATABASE_URL."
        )
    if revision and revision not in known:
        raise Conflict(
            f"This database has the schema {revision!r}, which is newer than this release or "
            "unknown to it, so it was left untouched. Upgrade lstmtd: in its clone, run "
            "git pull && pip install --upgrade ."
        )
    return revision
