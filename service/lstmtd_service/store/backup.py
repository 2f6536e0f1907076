"""A consistent copy of the database, taken while servers go on using it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from lstmtd_service.errors import Conflict, NotFound, Unavailable
from lstmtd_service.store.database import Database, explained


def back_up(database: Database, target: Path) -> None:
    if target.exists():
        raise Conflict(f"{target} exists already; name a new file.")
    if database.file and not (database.file.exists() and database.file.stat().st_size):
        raise NotFound(f"There is no database at {database.file}; check LSTMTD_DATA_DIR.")
    # The copy takes its name only once it is whole.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        partial = Path(folder) / "backup"
        partial.touch(mode=0o600)
        if database.file:
            with explained(), database.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))
        else:
            _dump(database, partial)
        partial.rename(target)


def _dump(database: Database, target: Path) -> None:
    if not shutil.which("pg_dump"):
        raise Unavailable("Backing up PostgreSQL needs pg_dump; install its client programs.")
    url = database.engine.url
    # Other users can read a command line, so the password goes by the environment.
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    dump = subprocess.run(
        ["pg_dump", "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"],
        env=os.environ | ({"PGPASSWORD": url.password} if url.password else {}),
        capture_output=True,
        text=True,
    )
    if dump.returncode:
        raise Unavailable(" ".join(dump.stderr.split()))
