"""Child processes that never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess


def start_child(target: Callable[..., None], arguments: tuple[object, ...]) -> BaseProcess:
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_run, args=(target, arguments), daemon=True)
    process.start()
    return process


def supervise(target: Callable[..., None], each: list[tuple[object, ...]]) -> None:
    """Keep a child running for each set of arguments, until SIGTERM or Ctrl-C."""
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    children = [start_child(target, arguments) for arguments in each]
    while not stopping.wait(1):
        children = [
            child if child.is_alive() else start_child(target, arguments)
            for child, arguments in zip(children, each, strict=True)
        ]
    for child in children:
        child.terminate()
    for child in children:
        child.join(5)
        child.kill()


def _run(target: Callable[..., None], arguments: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_die_with_parent, daemon=True).start()
    target(*arguments)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
