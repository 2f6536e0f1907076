"""Delivers notices to webhooks, signed as the Standard Webhooks specification has it."""

import asyncio
import base64
import hmac
import logging
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from lstmtd_service.errors import Unavailable
from lstmtd_service.logs import log
from lstmtd_service.store import webhooks
from lstmtd_service.store.database import Connection, Database
from lstmtd_service.store.rows import DeliveryRow

Result = TypeVar("Result")
_TIMEOUT_S = 5
_AT_ONCE = 4  # for each address, so that a slow one delays no other
_MOST_ATTEMPTS, _LONGEST_WAIT_S = 36, 3600  # about a day in all


class WebhookSender:
    def __init__(self, database: Database) -> None:
        self._database, self._stopping = database, threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2 * _TIMEOUT_S)

    async def _run(self) -> None:
        sending: dict[str, dict[str, asyncio.Task[None]]] = defaultdict(dict)  # by address, notice
        async with asyncio.TaskGroup() as tasks:
            while not self._stopping.is_set():
                due = await self._in_database(self._database.read, webhooks.due, _AT_ONCE)
                for delivery in due or ():
                    own = {k: task for k, task in sending[delivery.url].items() if not task.done()}
                    if len(own) < _AT_ONCE and delivery.id not in own:
                        own[delivery.id] = tasks.create_task(self._deliver(delivery))
                    sending[delivery.url] = own
                await asyncio.to_thread(self._stopping.wait, 0.05 if due else 0.5)

    async def _deliver(self, delivery: DeliveryRow) -> None:
        write = self._database.write
        if not await self._in_database(write, webhooks.claim, delivery, 4 * _TIMEOUT_S):
            return
        if error := await _post(delivery):
            log("a webhook failed", logging.WARNING, webhook=delivery.webhook_id, reason=error)
        again = delivery.attempts + 1 < _MOST_ATTEMPTS
        retry_s = min(2**delivery.attempts, _LONGEST_WAIT_S) if again else None
        await self._in_database(write, webhooks.settle, delivery, error, retry_s)

    async def _in_database(
        self,
        transaction: Callable[[], AbstractContextManager[Connection]],
        action: Callable[..., Result],
        *arguments: object,
    ) -> Result | None:
        """None if it fails, which loses nothing: the notice comes due again."""

        def run() -> Result:
            with transaction() as connection:
                return action(connection, *arguments)

        try:
            return await asyncio.to_thread(run)
        except Unavailable:  # which the coordinator reports
            return None
        except Exception:
            log("sending webhooks failed; trying again", logging.ERROR, trace=True)
            return None


@cache
def _authorities() -> ssl.SSLContext:
    """Those that SSL_CERT_FILE or SSL_CERT_DIR names, or else the usual public ones."""
    import httpx

    return httpx.create_ssl_context()


async def _post(delivery: DeliveryRow) -> str | None:
    """What went wrong, if anything did. The reply's body is never read."""
    import httpx  # few servers ever need it

    timestamp = str(int(time.time()))
    key = base64.b64decode(delivery.secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{delivery.id}.{timestamp}.{delivery.body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    try:
        async with (
            asyncio.timeout(_TIMEOUT_S),
            httpx.AsyncClient(verify=_authorities(), trust_env=False, timeout=None) as client,
            client.stream("POST", delivery.url, content=delivery.body, headers=headers) as response,
        ):
            return None if response.is_success else f"it answered {response.status_code}"
    except TimeoutError:
        return f"it did not answer within {_TIMEOUT_S} s"
    except Exception as error:  # whatever one address causes must not end the others' deliveries
        return f"{type(error).__name__}: {error}"[:300]
