"""The optional dependencies, and what to say when they are missing."""

from importlib.util import find_spec
from typing import Literal

from fairslate.domain.errors import MissingExtraError

_FILES = ("pyarrow", "tqdm")
_MODULES = {"files": _FILES, "evaluate": (*_FILES, "ir_measures", "matplotlib", "scipy")}


def require(extra: Literal["files", "evaluate"]) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise MissingExtraError(f"this needs the {extra} extra: pip install 'fairslate[{extra}]'")
