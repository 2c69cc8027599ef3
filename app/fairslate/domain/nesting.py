"""Definitions that name other definitions."""

from collections.abc import Iterable

from fairslate.domain.definitions import Definitions, parts_of
from fairslate.domain.errors import InvalidRequestError, quoted

DEEPEST_NESTING = 32


def refuse_cycles(definitions: Definitions) -> None:
    reached_from(definitions, definitions)


def reached_from(names: Iterable[str], definitions: Definitions) -> list[str]:
    """The names, and all that their definitions rest on."""
    depths: dict[str, int] = {}
    for name in names:
        _depth_of(name, definitions, depths)
    return list(depths)


def _depth_of(name: str, definitions: Definitions, depths: dict[str, int], path: tuple[str, ...] = ()) -> int:
    if name in path:
        cycle = " -> ".join(map(quoted, (*path[path.index(name) :], name)))
        raise InvalidRequestError(f"groups: the definitions form a cycle: {cycle}")
    if name not in depths and len(path) <= DEEPEST_NESTING:
        parts = parts_of(definitions[name]) if name in definitions else []
        depths[name] = max((1 + _depth_of(part, definitions, depths, (*path, name)) for part in parts), default=0)
    if len(path) + depths.get(name, 0) > DEEPEST_NESTING:
        raise InvalidRequestError(f"groups: {quoted((*path, name)[0])} nests more than {DEEPEST_NESTING} definitions")
    return depths[name]
