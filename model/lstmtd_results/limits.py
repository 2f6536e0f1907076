"""What a reader needs to know of a server's limits."""

from typing import Protocol


class Limits(Protocol):
    def check(self, limit: str, amount: float, field: str, what: str, cure: str) -> None:
        """Refuse input whose `amount` of `what` is past the named limit."""


class NoLimits:
    """For a user's own file, read on their own machine."""

    def check(self, limit: str, amount: float, field: str, what: str, cure: str) -> None:
        pass
