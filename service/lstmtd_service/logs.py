"""Logs as one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

_logger = logging.getLogger("lstmtd")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    _logger.setLevel(level)


def log(event: str, level: int = logging.INFO, *, trace: bool = False, **fields: object) -> None:
    _logger.log(level, event, exc_info=trace, extra={"fields": fields})
