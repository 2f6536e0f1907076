"""Chores that a server repeats in the background."""

import logging
import threading
from collections.abc import Callable

from lstmtd_service.errors import Unavailable
from lstmtd_service.logs import log
from lstmtd_service.store import removal
from lstmtd_service.store.database import Database


def start_cleaning(database: Database, stopping: threading.Event) -> None:
    def repeat(name: str, chore: Callable[[Database], object], every_s: float) -> None:
        while not stopping.wait(every_s):
            try:
                chore(database)
            except Unavailable:  # which the coordinator reports
                continue
            except Exception:
                log(f"{name} failed; trying again", logging.ERROR, trace=True)

    # Each has its own thread, since the first may wait for a lock that the second frees.
    removing = "removing deleted results", removal.remove_hidden, 60
    freeing = "freeing a paused server's locks", Database.end_stalled, 5
    for chore in [removing] if database.file else [removing, freeing]:
        threading.Thread(target=repeat, args=chore, daemon=True).start()
