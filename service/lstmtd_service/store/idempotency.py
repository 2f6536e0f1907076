"""Idempotency keys: a request that is sent again finds what it made the first time."""

import hashlib
import json
import zlib
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from lstmtd_service.errors import IdempotencyKeyReused
from lstmtd_service.store.database import Connection


class Requester(NamedTuple):
    """Who asked, under which key, for what."""

    owner: str
    idempotency_key: str | None
    request_hash: str

    @classmethod
    def of(cls, owner: str, key: str | None, body: BaseModel, target: str = "") -> "Requester":
        text = json.dumps([target, body.model_dump(exclude_unset=True)], sort_keys=True)
        return cls(owner, key, hashlib.sha256(text.encode()).hexdigest())


def lock_owner(connection: Connection, requester: Requester) -> None:
    """An owner's requests create things one at a time, as all of SQLite's writes do anyway."""
    if connection.dialect.name != "sqlite":
        number = zlib.crc32(requester.owner.encode()) >> 1
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(1, number)))


def made_before(connection: Connection, table: sa.Table, requester: Requester) -> str | None:
    if requester.idempotency_key is None:
        return None
    same = table.c.owner == requester.owner, table.c.idempotency_key == requester.idempotency_key
    row = connection.execute(sa.select(table.c.id, table.c.request_hash).where(*same)).first()
    if row and row.request_hash != requester.request_hash:
        raise IdempotencyKeyReused(
            "This Idempotency-Key was used for a different request; use a new key."
        )
    return row.id if row else None
