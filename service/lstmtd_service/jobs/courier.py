"""Delivers notices to webhooks, signed as the Standard Webhooks specification has it."""

import base64
import hmac
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from lstmtd_service.errors import Unavailable
from lstmtd_service.logs import log
from lstmtd_service.store import webhooks
from lstmtd_service.store.database import Database

_TIMEOUT_S, _AT_ONCE = 5, 8
_MOST_ATTEMPTS, _LONGEST_WAIT_S = 36, 3600  # about a day in all


class Courier:
    def __init__(self, database: Database) -> None:
        self._database, self._stopping = database, threading.Event()
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2 * _TIMEOUT_S)

    def _run(self) -> None:
        due: Any = None
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            while not self._stopping.wait(0 if due else 0.5):
                try:
                    with self._database.read() as connection:
                        due = webhooks.due(connection, _AT_ONCE)
                    list(pool.map(self._deliver, due))
                except Exception as error:
                    due = None
                    if not isinstance(error, Unavailable):  # which the coordinator reports
                        log("the courier failed; trying again", logging.ERROR, trace=True)

    def _deliver(self, delivery: Any) -> None:
        with self._database.write() as connection:
            if not webhooks.claim(connection, delivery, 4 * _TIMEOUT_S):
                return
        if error := _post(delivery):
            log("a webhook failed", logging.WARNING, webhook=delivery.webhook_id, reason=error)
        again = delivery.attempts + 1 < _MOST_ATTEMPTS
        with self._database.write() as connection:
            retry_s = min(2**delivery.attempts, _LONGEST_WAIT_S) if again else None
            webhooks.settle(connection, delivery, error, retry_s)


def _post(delivery: Any) -> str | None:
    """What went wrong, if anything did. The reply's body is never read."""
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
        with httpx.stream(
            "POST", delivery.url, content=delivery.body, headers=headers, timeout=_TIMEOUT_S,
            follow_redirects=False, trust_env=False,
        ) as response:  # fmt: skip
            return None if response.is_success else f"it answered {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return type(error).__name__
