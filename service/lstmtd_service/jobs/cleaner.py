"""Removes what was deleted, once no child, link or import needs it any more."""

import logging
import threading

from lstmtd_service.errors import Unavailable
from lstmtd_service.logs import log
from lstmtd_service.store import removal
from lstmtd_service.store.database import Database

_EVERY_S = 60


def keep_clean(database: Database, stopping: threading.Event) -> None:
    while not stopping.wait(_EVERY_S):
        try:
            removal.remove_hidden(database)
        except Unavailable:  # which the coordinator reports
            continue
        except Exception:
            log("removing deleted results failed; trying again", logging.ERROR, trace=True)
