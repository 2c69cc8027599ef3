"""An upload's body waits in a file, so that it costs no memory and a slow sender holds no lock."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from fairslate.api.transport.body import Body
from fairslate.catalog.store.database import storage_errors

SUFFIX = ".upload"


@asynccontextmanager
async def spooled(body: Body, folder: Path) -> AsyncIterator[str]:
    with storage_errors():
        descriptor, path = tempfile.mkstemp(SUFFIX, f"{os.getpid()}-", folder)
    try:
        with storage_errors(), os.fdopen(descriptor, "wb") as file:
            async for piece in body.pieces_of_file():
                await asyncio.to_thread(file.write, piece)
        yield path
    finally:
        await asyncio.to_thread(Path(path).unlink, missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Call it as a worker starts: the files of a killed worker would stay for ever."""
    for path in folder.glob(f"*{SUFFIX}"):
        if has_ended(int(path.name.partition("-")[0])):
            path.unlink(missing_ok=True)


def has_ended(pid: int) -> bool:
    """For a process that has just started. In a container it often has the id of the one before it."""
    return pid == os.getpid() or not psutil.pid_exists(pid)
