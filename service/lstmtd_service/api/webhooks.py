"""Registering the addresses that are told when an experiment ends."""

from typing import Annotated

from fastapi import APIRouter, Header

from lstmtd_results.portal_schemas import NewWebhook, Notice, Webhook, WebhookSpec
from lstmtd_results.schemas import Page
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import Id, IdempotencyKey
from lstmtd_service.api.state import Service
from lstmtd_service.store import webhooks
from lstmtd_service.store.idempotency import Requester

router = APIRouter(tags=["Webhooks"])
notices = APIRouter(tags=["Webhooks"])


@notices.post("experiment-ended", status_code=204, operation_id="experiment_ended")
def experiment_ended(
    notice: Notice,
    webhook_id: Annotated[str, Header(description="The same each time this notice is sent.")],
    webhook_timestamp: Annotated[int, Header(description="Of this sending, in Unix seconds.")],
    webhook_signature: Annotated[str, Header(description="As Standard Webhooks defines it.")],
) -> None:
    """What each registered address is sent. Any 2xx within 5 s counts as received."""


@router.post("/webhooks", status_code=201)
def register_webhook(
    spec: WebhookSpec, service: Service, caller: Who, idempotency_key: IdempotencyKey = None
) -> NewWebhook:
    """POST a signed notice to this address whenever an experiment ends. For admins."""
    caller.must_administer()
    with service.database.write() as connection:
        return webhooks.add(connection, spec.url, Requester.of(caller.owner, idempotency_key, spec))


@router.get("/webhooks")
def list_webhooks(service: Service, caller: Who) -> Page[Webhook]:
    """The registered addresses, and how delivery to each is going. For admins."""
    caller.must_administer()
    with service.database.read() as connection:
        rows = webhooks.every(connection)
    return Page(items=[Webhook(**row.model_dump(exclude={"secret"})) for row in rows], next=None)


@router.delete("/webhooks/{id}", status_code=204)
def remove_webhook(id: Id, service: Service, caller: Who) -> None:
    """Stop notices to it, pending ones too. For admins."""
    caller.must_administer()
    with service.database.write() as connection:
        webhooks.remove(connection, id)
