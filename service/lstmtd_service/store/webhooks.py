"""Webhooks, and the notices that are still to be delivered to them."""

import base64
import secrets
import time

import sqlalchemy as sa

from lstmtd_results.portal_schemas import NewWebhook
from lstmtd_service.errors import NotFound
from lstmtd_service.store import idempotency
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import DeliveryRow, typed
from lstmtd_service.store.tables import deliveries, webhooks


def add(connection: Connection, url: str, requester: idempotency.Requester) -> NewWebhook:
    idempotency.lock_owner(connection, requester)
    if not (hook_id := idempotency.made_before(connection, webhooks, requester)):
        hook_id, secret = secrets.token_hex(8), base64.b64encode(secrets.token_bytes(32)).decode()
        row = {"id": hook_id, "url": url, "secret": f"whsec_{secret}"}
        connection.execute(webhooks.insert(), requester._asdict() | row)
    return next(row for row in every(connection) if row.id == hook_id)


def every(connection: Connection) -> list[NewWebhook]:
    pending = sa.select(sa.func.count()).where(deliveries.c.webhook_id == webhooks.c.id)
    query = sa.select(webhooks, pending.scalar_subquery().label("pending"))
    rows = connection.execute(query.order_by(webhooks.c.url))
    return [NewWebhook.model_validate(row, from_attributes=True) for row in rows]


def remove(connection: Connection, hook_id: str) -> None:
    if not connection.execute(webhooks.delete().where(webhooks.c.id == hook_id)).rowcount:
        raise NotFound(f"There is no webhook {hook_id!r}.")


def notify(connection: Connection, body: str) -> None:
    """Called within the transaction that ends an experiment, so that no notice is ever lost."""
    hooks = sa.select(webhooks.c.id).with_for_update(read=True)
    for hook_id in connection.execute(hooks).scalars().all():
        row = {"id": f"msg_{secrets.token_hex(12)}", "webhook_id": hook_id, "body": body}
        connection.execute(deliveries.insert(), row | {"due_at": time.time()})


def due(connection: Connection, most: int) -> list[DeliveryRow]:
    """Up to `most` for each address, so that one's backlog hides no other's notice."""
    query = sa.select(deliveries, webhooks.c.url, webhooks.c.secret).join(webhooks)
    query = query.where(deliveries.c.due_at <= time.time()).order_by(deliveries.c.due_at)
    return [
        typed(DeliveryRow, row)
        for hook_id in connection.execute(sa.select(webhooks.c.id)).scalars().all()
        for row in connection.execute(query.where(webhooks.c.id == hook_id).limit(most))
    ]


def claim(connection: Connection, delivery: DeliveryRow, seconds: float) -> bool:
    """One process gets each attempt. If it dies, the notice comes due again."""
    unclaimed = deliveries.c.id == delivery.id, deliveries.c.attempts == delivery.attempts
    values = {"attempts": delivery.attempts + 1, "due_at": time.time() + seconds}
    return connection.execute(deliveries.update().where(*unclaimed), values).rowcount == 1


def settle(
    connection: Connection, delivery: DeliveryRow, error: str | None, retry_s: float | None
) -> None:
    own = deliveries.c.id == delivery.id
    if error and retry_s:
        connection.execute(deliveries.update().where(own).values(due_at=time.time() + retry_s))
    else:
        connection.execute(deliveries.delete().where(own))
    hook = webhooks.c.id == delivery.webhook_id
    connection.execute(webhooks.update().where(hook).values(last_error=error))
