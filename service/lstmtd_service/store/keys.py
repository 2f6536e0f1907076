"""API keys. They are long and random, so a plain hash is enough to keep them safe."""

import hashlib
import secrets
import time

import sqlalchemy as sa

from lstmtd_model.validation import InputError
from lstmtd_results.schemas import Scope
from lstmtd_service.errors import NotFound
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import KeyRow, typed
from lstmtd_service.store.tables import api_keys

ADMIN = "admin"  # the owner of what the server's own key makes


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(connection: Connection, owner: str, scope: Scope, days: float | None) -> tuple[str, str]:
    """The new key's id, and the key itself, which is not kept."""
    if owner == ADMIN and scope != "admin":
        raise InputError("owner", f"{ADMIN!r} is the server's own key's name; choose another")
    key_id, now = secrets.token_hex(4), time.time()
    key = f"lstmtd_{key_id}_{secrets.token_urlsafe(32)}"
    expiry = None if days is None else now + days * 86400
    connection.execute(
        api_keys.insert().values(
            id=key_id, hash=digest(key), owner=owner, scope=scope, created_at=now, expires_at=expiry
        )
    )
    return key_id, key


def find(connection: Connection, key: str) -> KeyRow | None:
    return next(iter(every(connection, api_keys.c.hash == digest(key))), None)


def every(connection: Connection, *where: sa.ColumnElement[bool]) -> list[KeyRow]:
    query = sa.select(api_keys).where(*where).order_by(api_keys.c.created_at)
    return [typed(KeyRow, row) for row in connection.execute(query)]


def state(key: KeyRow) -> str:
    if key.revoked_at:
        return "revoked"
    return "expired" if key.expires_at and key.expires_at <= time.time() else "valid"


def revoke(connection: Connection, key_id: str) -> None:
    update = api_keys.update().where(api_keys.c.id == key_id).values(revoked_at=time.time())
    if not connection.execute(update).rowcount:
        raise NotFound("There is no key with that id; `lstmtd keys list` shows them.")
