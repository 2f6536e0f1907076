"""Opening a database: it is brought up to this release's schema, or refused untouched."""

from contextlib import closing, nullcontext

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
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
    config = Config()
    config.set_main_option("script_location", "lstmtd_migrations:.")
    scripts = ScriptDirectory.from_config(config)
    with database.read() as connection:
        current = _known_revision(connection, scripts)
    if database.file:
        with explained(), closing(database.engine.connect()) as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    if current != scripts.get_current_head():
        with database.write() as connection:
            if not database.file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _known_revision(connection: Connection, scripts: ScriptDirectory) -> str | None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None and sa.inspect(connection).get_table_names():
        raise Conflict(
            "This database holds tables that lstmtd did not make, so it was left untouched. "
            "Start on an empty one: LSTMTD_DATA_DIR=NEW_FOLDER lstmtd serve, "
            "or set LSTMTD_DATABASE_URL."
        )
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise Conflict(
            f"This database has the schema {revision!r}, which is newer than this release or "
            "unknown to it, so it was left untouched. Upgrade lstmtd: in its clone, run "
            "git pull && pip install --upgrade ."
        )
    return revision
