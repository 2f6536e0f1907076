"""Slow Python work on several cores, without importing its libraries again."""

import os
import sys
from collections.abc import Callable


def side_by_side(first: Callable[[], object], *others: Callable[[], object]) -> None:
    """Each job writes files of its own. One that fails elsewhere runs here, to raise its error."""
    forks = sys.platform == "linux"  # macOS's own libraries do not survive a fork
    children = {_fork(job): job for job in others if forks}
    try:
        first()
    finally:
        failed = [job for child, job in children.items() if os.waitpid(child, 0)[1]]
    for job in failed if forks else others:
        job()


def _fork(job: Callable[[], object]) -> int:
    if child := os.fork():
        return child
    try:
        job()
        os._exit(0)
    finally:
        os._exit(1)
