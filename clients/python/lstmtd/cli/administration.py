"""Commands for whoever runs a server."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel, Field

from lstmtd.cli.session import ModelFiles, print_table
from lstmtd.errors import Error
from lstmtd_model.validation import Text, parse
from lstmtd_results.schemas import Scope

if TYPE_CHECKING:
    from lstmtd_service.settings import Settings
    from lstmtd_service.store.database import Connection

app = typer.Typer()
keys_app = typer.Typer(no_args_is_help=True, help="Manage keys, directly in the database.")
cluster_app = typer.Typer(no_args_is_help=True, help="Run the parts of a Dask cluster.")
app.add_typer(keys_app, name="keys")
app.add_typer(cluster_app, name="cluster")
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any that is free.")]


@contextmanager
def _settings() -> "Iterator[Settings]":
    """Within this, the service's refusals are the command's."""
    from lstmtd_service.errors import ServiceError
    from lstmtd_service.settings import Settings

    try:
        yield Settings.read()
    except ServiceError as error:
        raise Error(str(error)) from None


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, models: ModelFiles = None) -> None:
    """Run the API and its workers, until Ctrl-C or SIGTERM."""
    from lstmtd_service import server

    with _settings() as settings:
        server.serve(settings, host, port)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the database. This is safe while servers use it."""
    from lstmtd_service.store.backup import back_up
    from lstmtd_service.store.database import Database

    with _settings() as settings, closing(Database(settings)) as database:
        back_up(database, file)
    print(f"Wrote {file}")


@app.command()
def precompile() -> None:
    """Compile the kernels of the paper's networks now, instead of at first use."""
    from lstmtd_model.precompile import precompile

    precompile()


@contextmanager
def _key_store() -> "Iterator[Connection]":
    from lstmtd_service.store.schema import open_database

    with (
        _settings() as settings,
        closing(open_database(settings)) as database,
        database.write() as connection,
    ):
        yield connection


class _NewKey(BaseModel):
    owner: Text
    scope: Scope
    days: float | None = Field(gt=0, le=36_500)


@keys_app.command("create")
def create_key(
    owner: Annotated[str, typer.Argument(help="A person or program. Its keys share experiments.")],
    scope: Annotated[str, typer.Option(help="read, write or admin.")] = "write",
    days: Annotated[float | None, typer.Option(help="Expire after this many days.")] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from lstmtd_service.store import keys

    new = parse(_NewKey, {"owner": owner, "scope": scope, "days": days})
    with _key_store() as connection:
        key_id, key = keys.create(connection, new.owner, new.scope, new.days)
    print(f"Key {key_id}, for {owner}. Only its hash is stored, so copy it now:", file=sys.stderr)
    print(key)


@keys_app.command("list")
def list_keys() -> None:
    """List the keys."""
    from lstmtd_service.store import keys

    with _key_store() as connection:
        rows = [
            {"id": key.id, "owner": key.owner, "scope": key.scope, "state": keys.state(key)}
            | {"expires": key.expires_at and f"{datetime.fromtimestamp(key.expires_at):%F %R}"}
            for key in keys.every(connection)
        ]
    print_table(rows, len(rows))


@keys_app.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Refuse a key from now on."""
    from lstmtd_service.store import keys

    with _key_store() as connection:
        keys.revoke(connection, key_id)
    print(key_id, "revoked")


@cluster_app.command()
def certificates(
    folder: Path, days: Annotated[int, typer.Option(min=1, max=36_500, help="Lifetime.")] = 3650
) -> None:
    """Make the certificates that admit servers, a scheduler and workers to one cluster."""
    from lstmtd_service.jobs.certificates import make_certificates

    with _settings():
        make_certificates(folder, days)
    print(f"Wrote {folder}. Copy it to each machine, and name it in LSTMTD_CERTIFICATES.")


@cluster_app.command()
def scheduler(host: Host = "127.0.0.1", port: Port = 8786) -> None:
    """Run the scheduler."""
    from lstmtd_service.jobs.nodes import run_scheduler

    with _settings() as settings:
        run_scheduler(settings, host, port)


@cluster_app.command()
def worker(
    host: Annotated[
        str | None, typer.Option(help="Default: the address that faces the scheduler.")
    ] = None,
    models: ModelFiles = None,
) -> None:
    """Train for the scheduler at LSTMTD_SCHEDULER, on LSTMTD_WORKERS cores."""
    from lstmtd_service.jobs.nodes import run_workers

    with _settings() as settings:
        run_workers(settings, host)
