"""Requests, with keys, retries and pages."""

import ipaddress
import itertools
import json
import random
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from lstmtd.errors import NotAllowed, Unreachable, from_response
from lstmtd_results.schemas import PROBLEM_TYPE, Page, Problem

Item = TypeVar("Item", bound=BaseModel)
_TRANSIENT = (429, 502, 503, 504)


def _is_loopback(url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.host).is_loopback
    return url.host == "localhost"


class Transport:
    def __init__(self, url: str, key: Callable[[], str], retry_s: float) -> None:
        base = httpx.URL(url)
        self.url, self._key, self._retry_s = url, key, retry_s
        self._http = httpx.Client(
            base_url=f"{url}/v1",
            timeout=httpx.Timeout(300, connect=5),
            trust_env=not _is_loopback(base),  # a proxy would see the key
            headers={"Accept-Encoding": "identity"} if _is_loopback(base) else None,
            verify=base.scheme == "https",  # loading authorities is slow, and plain HTTP has none
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str | httpx.URL,
        *,
        body: object = None,
        file: Path | bytes | None = None,
        query: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
        stream: bool = False,
        accept: str = "*/*",
    ) -> httpx.Response:
        """Every request may be repeated safely, since each POST carries an idempotency key."""
        headers = {"Content-Type": "application/json", "Accept": accept}
        if method == "POST":
            headers["Idempotency-Key"] = idempotency_key or secrets.token_hex(16)
        content = file if body is None else encode(body)
        params = query and {name: value for name, value in query.items() if value is not None}
        failing_since = None
        for attempt in itertools.count():
            error: Exception
            try:
                headers["Authorization"] = f"Bearer {self._key()}"
                with (
                    content.open("rb")
                    if isinstance(content, Path)
                    else nullcontext(content) as data
                ):
                    request = self._http.build_request(
                        method, path, content=data, params=params, headers=headers
                    )
                    response = self._http.send(request, stream=stream)
            except (httpx.TransportError, Unreachable) as cause:
                error = Unreachable(f"No answer from {self.url}: {cause}")
            else:
                # After a lost reply, a 404 means that the first DELETE worked.
                gone = attempt and method == "DELETE" and response.status_code == 404
                if response.is_success or gone:
                    return response
                error = from_response(response)
                if response.status_code not in _TRANSIENT:
                    raise error
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since >= self._retry_s:
                break
            time.sleep(min(2.0, 0.05 * 2 ** min(attempt, 6)) * random.uniform(0.5, 1))
        raise error

    def ask(self, model: type[Item], method: str, path: str, **options: Any) -> Item:
        return model.model_validate_json(self.send(method, path, **options).content)

    def download(self, path: str, target: Path) -> None:
        """The target appears only once it is whole."""
        partial = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with (
                closing(self.send("GET", path, stream=True)) as response,
                partial.open("wb") as output,
            ):
                output.writelines(response.iter_bytes())
            partial.replace(target)
        except httpx.TransportError as cause:
            raise Unreachable(f"The download from {self.url} broke off: {cause}") from None
        finally:
            partial.unlink(missing_ok=True)

    def pages(self, model: type[Item], path: str, **query: object) -> Iterator[Item]:
        response = self.send("GET", path, query=query)
        while True:
            page = Page[model].model_validate_json(response.content)  # type: ignore[valid-type]
            yield from page.items
            if not page.next:
                return
            # Only the query is taken, so that no answer can send the key elsewhere.
            response = self.send("GET", f"{path}?{page.next.partition('?')[2]}")

    def events(self, model: type[Item], path: str) -> Iterator[Item]:
        """Server-sent events, for ever: the stream is opened again whenever it ends."""
        while True:
            response = self.send("GET", path, stream=True)
            with closing(response), suppress(httpx.TransportError):
                for line in response.iter_lines():
                    if line.startswith("data: "):
                        yield model.model_validate_json(line.removeprefix("data: "))
            time.sleep(0.1)


def encode(body: object) -> str:
    def plain(value: object) -> object:
        if isinstance(value, BaseModel):
            return value.model_dump(exclude_unset=True)
        if hasattr(value, "tolist"):  # NumPy's arrays and numbers
            return value.tolist()
        return list(value) if isinstance(value, range) else str(value)

    return json.dumps(body, default=plain)


def no_key(url: str) -> NotAllowed:
    detail = f"No key for {url}; pass api_key=…, or set LSTMTD_API_KEY."
    return NotAllowed(
        Problem(type=f"{PROBLEM_TYPE}unauthorized", title="No valid key", status=401, detail=detail)
    )
