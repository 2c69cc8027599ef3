"""numba refuses a cache that it cannot write to, even a full one, as under a read-only root or another user id."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

VARIABLE = "NUMBA_CACHE_DIR"


def make_writable(spare: Path | None = None) -> None:
    """If need be, move the cache to `spare` or a temporary folder, for this process and those that it starts."""
    given = Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None
    if given and all(map(_can_write, [given, *given.glob("*/")])):
        return
    if not given and any(map(_can_write, _usual_places())):
        return
    if spare is None:
        spare = Path(tempfile.mkdtemp(prefix="fairslate-kernels-"))
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
    for compiled in given.glob("*/*.nb[ic]") if given else ():
        folder = spare / compiled.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(compiled, folder / compiled.name)
    os.environ[VARIABLE] = str(spare.resolve())
    if settings := sys.modules.get("numba.core.config"):
        settings.reload_config()


def _usual_places() -> list[Path]:
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return [Path(__file__).with_name("__pycache__"), Path(users_cache, "numba")]


def _can_write(folder: Path) -> bool:
    """Whether the folder takes files, or can be made."""
    return os.access(next(path for path in (folder, *folder.absolute().parents) if os.access(path, os.F_OK)), os.W_OK)
