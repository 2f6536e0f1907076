"""Signed links, each of which opens one result to whoever holds it."""

import hmac
import math
import secrets
import time

import sqlalchemy as sa

from lstmtd_service.errors import NotFound
from lstmtd_service.store import idempotency, keys
from lstmtd_service.store.database import Connection
from lstmtd_service.store.paging import Position, newest_first
from lstmtd_service.store.rows import LinkRow, typed
from lstmtd_service.store.tables import api_keys, links


def add(
    connection: Connection,
    path: str,
    target_id: str,
    seconds: float,
    key_id: str,
    requester: idempotency.Requester,
) -> LinkRow:
    idempotency.lock_owner(connection, requester)
    if not (link_id := idempotency.made_before(connection, links, requester)):
        link_id, now = secrets.token_hex(8), time.time()
        row = {"id": link_id, "path": path, "secret": secrets.token_hex(32), "key_id": key_id}
        row["target_id"] = target_id
        key_ends = sa.select(api_keys.c.expires_at).where(api_keys.c.id == key_id)
        ends = min(now + seconds, connection.execute(key_ends).scalar() or math.inf)
        times = {"created_at": now, "expires_at": ends}
        connection.execute(links.delete().where(links.c.expires_at < now))
        connection.execute(links.insert(), requester._asdict() | row | times)
    return find(connection, link_id)


def token(link: LinkRow) -> str:
    signed = f"{link.id} {link.path} {link.expires_at!r}"
    return link.id + hmac.digest(link.secret.encode(), signed.encode(), "sha256")[:16].hex()


def find(connection: Connection, link_id: str) -> LinkRow:
    if row := connection.execute(sa.select(links).where(links.c.id == link_id)).first():
        return typed(LinkRow, row)
    raise NotFound("There is no such link; it may have expired, or been revoked.")


def open_link(connection: Connection, presented: str) -> LinkRow:
    """A link ends when it expires or is revoked, and so it does when its maker's key does."""
    link = find(connection, presented[:16])
    makers = keys.every(connection, api_keys.c.id == link.key_id)  # none for the server's own key
    valid = link.expires_at > time.time() and all(keys.state(key) == "valid" for key in makers)
    return link if valid and hmac.compare_digest(token(link), presented) else find(connection, "")


def newest(connection: Connection, owner: str | None, after: Position, limit: int) -> list[LinkRow]:
    query = sa.select(links).where(links.c.expires_at > time.time())
    query = query.where(links.c.owner == owner) if owner else query
    return newest_first(connection, LinkRow, query, links, after, limit)


def revoke(connection: Connection, link_id: str) -> None:
    connection.execute(links.delete().where(links.c.id == link_id))
