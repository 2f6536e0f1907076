"""Signed links, each of which opens one result to whoever holds it."""

import hmac
import math
import secrets
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from lstmtd_service.errors import NotFound
from lstmtd_service.store import keys, retries
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import newest_first
from lstmtd_service.store.tables import api_keys, links


def add(
    connection: Connection,
    path: str,
    target_id: str,
    seconds: float,
    key_id: str,
    origin: retries.Origin,
) -> Any:
    retries.take_turn(connection, origin)
    if not (link_id := retries.made_before(connection, links, origin)):
        link_id, now = secrets.token_hex(8), time.time()
        row = {"id": link_id, "path": path, "secret": secrets.token_hex(32), "key_id": key_id}
        row["target_id"] = target_id
        key_ends = sa.select(api_keys.c.expires_at).where(api_keys.c.id == key_id)
        ends = min(now + seconds, connection.execute(key_ends).scalar() or math.inf)
        times = {"created_at": now, "expires_at": ends}
        connection.execute(links.delete().where(links.c.expires_at < now))
        connection.execute(links.insert(), origin._asdict() | row | times)
    return find(connection, link_id)


def token(link: Any) -> str:
    signed = f"{link.id} {link.path} {link.expires_at!r}"
    return str(link.id) + hmac.digest(link.secret.encode(), signed.encode(), "sha256")[:16].hex()


def find(connection: Connection, link_id: str) -> Any:
    if row := connection.execute(sa.select(links).where(links.c.id == link_id)).first():
        return row
    raise NotFound("There is no such link; it may have expired, or been revoked.")


def open_link(connection: Connection, presented: str) -> Any:
    """A link ends when it expires or is revoked, and so it does when its maker's key does."""
    link = find(connection, presented[:16])
    key = connection.execute(sa.select(api_keys).where(api_keys.c.id == link.key_id)).first()
    valid = link.expires_at > time.time() and (not key or keys.state(key) == "valid")
    return link if valid and hmac.compare_digest(token(link), presented) else find(connection, "")


def newest(
    connection: Connection, owner: str | None, after: tuple[float, str] | None, limit: int
) -> Sequence[Any]:
    query = sa.select(links).where(links.c.expires_at > time.time())
    query = query.where(links.c.owner == owner) if owner else query
    return connection.execute(newest_first(query, links, after, limit)).all()


def revoke(connection: Connection, link_id: str) -> None:
    connection.execute(links.delete().where(links.c.id == link_id))
