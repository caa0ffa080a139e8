"""Long calls into the engine, which Ctrl-C can end."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from . import _native
from ._errors import Error

# The longest that a signal waits, if it was delivered to another thread.
PATIENCE_MS = 100

_Result = TypeVar("_Result")
_helpers = ThreadPoolExecutor(thread_name_prefix="onnxinfer")
_first_user: int | None = None


def refuse_after_fork() -> None:
    """A forked process lacks the engine's threads, and would wait for them for ever."""
    global _first_user
    _first_user = _first_user or os.getpid()
    if _first_user != os.getpid():
        raise Error("onnxinfer cannot run in a process that was forked after its first use; "
                    "start processes with multiprocessing.get_context('spawn')")


def interruptibly(work: Callable[[_native.Stop], _Result]) -> _Result:
    """Only the main thread handles signals, and only in Python, so it leaves `work` to another."""
    refuse_after_fork()
    stop = _native.Stop()
    main = threading.main_thread()
    # Once the main thread has ended, as it has for an atexit function, so have the helpers.
    if threading.current_thread() is not main or not main.is_alive():
        return work(stop)
    outcome = _helpers.submit(work, stop)
    try:
        while not wait([outcome], PATIENCE_MS / 1000).done:
            pass
        return outcome.result()
    except BaseException:
        stop.request()
        raise
    finally:
        # A traceback would keep the result, and with it a camera open.
        del outcome
