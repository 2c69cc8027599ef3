"""How the workers of one server agree that it is ready: by empty files in a folder that they share.

Until one worker is warm, all take connections, so that /health answers, and /ready waits for each of them. A worker
that starts later takes none until it is warm. Each side writes its own mark before it looks for the other's.
"""

import os
from pathlib import Path

import psutil

from fairslate.api.settings import SHARED_FOLDER


class Siblings:
    def __init__(self) -> None:
        folder = os.environ.get(SHARED_FOLDER)
        self._folder = Path(folder) if folder else None  # a single worker has none

    def may_listen_cold(self) -> bool:
        if self._folder is None:
            return True
        mark = self._folder / f"{os.getpid()}.cold"
        mark.touch()
        if (self._folder / "warm").exists():
            mark.unlink()
        return mark.exists()

    def report_warm(self) -> None:
        if self._folder:
            (self._folder / "warm").touch()
            (self._folder / f"{os.getpid()}.cold").unlink(missing_ok=True)

    def any_cold(self) -> bool:
        """For a warm worker to ask. Once false it stays so, as later workers do not listen while cold."""
        if self._folder and not any(psutil.pid_exists(int(mark.stem)) for mark in self._folder.glob("*.cold")):
            self._folder = None
        return self._folder is not None
