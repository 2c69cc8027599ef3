"""One JSON object a line on standard error, written by a thread so that a slow reader never holds up a request."""

import logging
import os
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

FLUSH_SECONDS = 0.1
MAX_PENDING = 20_000  # beyond this the oldest lines are dropped
ATOMIC_WRITE_BYTES = 4096  # a pipe keeps writes up to this size whole, so workers do not garble each other's lines

_pending: deque[dict[str, Any]] = deque(maxlen=MAX_PENDING)
_writing = threading.Lock()


def write(level: str, message: str, **fields: Any) -> None:
    _pending.append({"time": datetime.now(UTC), "level": level, "message": message, **fields})


def describe(error: BaseException) -> dict[str, str]:
    """Where an exception came from, without its message, which may quote a request's body."""
    return {"error": type(error).__name__, "traceback": "".join(traceback.format_tb(error.__traceback__))}


def start(level: str) -> None:
    """Send this process's log records, the libraries' too, to the writing thread."""
    root = logging.getLogger()
    if any(isinstance(handler, _Handler) for handler in root.handlers):
        return
    root.addHandler(_Handler())
    for name in ("fairslate", "uvicorn"):
        logging.getLogger(name).setLevel(level.upper())
    threading.Thread(target=_keep_flushing, name="log", daemon=True).start()


def finish() -> None:
    """Write what is pending, but do not wait for a reader that has stalled."""
    last = threading.Thread(target=_flush, daemon=True)
    last.start()
    last.join(1)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        write(record.levelname.lower(), record.getMessage(), logger=record.name, **(describe(error) if error else {}))


def _keep_flushing() -> None:
    while True:
        time.sleep(FLUSH_SECONDS)
        _flush()


def _flush() -> None:
    with _writing, suppress(OSError):  # a full disk or a closed pipe costs the lines, not the service
        lines = b""
        for _ in range(len(_pending)):
            line = msgspec.json.encode(_pending.popleft()) + b"\n"
            if len(lines) + len(line) > ATOMIC_WRITE_BYTES:
                os.write(2, lines)
                lines = b""
            lines += line
        if lines:
            os.write(2, lines)
