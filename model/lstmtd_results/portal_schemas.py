"""What the routes for signed links and webhooks take and answer."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from lstmtd_model.validation import Input
from lstmtd_results.schemas import Answer, Status


class LinkSpec(Input):
    path: str = Field(max_length=2000)
    """Of the result, with any query: `/v1/probes/ID?format=svg`."""
    expires_in_s: float = Field(default=7 * 86400, gt=0, le=366 * 86400, strict=True)


class Link(Answer):
    id: str
    url: str
    """A path on this server that needs no key."""
    path: str
    owner: str
    expires_at: datetime


class WebhookSpec(Input):
    url: str = Field(max_length=2000, pattern=r"^https?://[!-~]+$")


class Webhook(Answer):
    id: str
    url: str
    pending: int
    """Notices that are not delivered yet."""
    last_error: str | None


class EndedExperiment(Answer):
    id: str
    status: Status
    error: str | None
    owner: str
    name: str | None
    tags: dict[str, str]


class Notice(Answer):
    type: Literal["experiment.succeeded", "experiment.failed", "experiment.cancelled"]
    timestamp: datetime
    """When the experiment ended, which stays the same however often the notice is sent."""
    data: EndedExperiment


class NewWebhook(Webhook):
    secret: str
    """For checking signatures. It is shown only here."""
