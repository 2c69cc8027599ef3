"""Which columns a policy needs. The rest of a file is never read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fairslate.domain.definitions import RangeGroup, TopFractionGroup, ValuesGroup, parts_of
from fairslate.domain.groups import Definitions
from fairslate.offline.read.layout import find_column
from fairslate.wire.requests import RerankOptions


def measured_by(definitions: Iterable[object]) -> list[str]:
    return [group.attribute for group in definitions if isinstance(group, RangeGroup | TopFractionGroup)]


class Wanted(NamedTuple):
    attributes: Sequence[str]
    measured: Sequence[str] = ()  # those that are compared as numbers

    @classmethod
    def by(cls, options: RerankOptions, stored: Definitions) -> "Wanted":
        definitions = [*options.groups.values(), *stored.values()]
        names = [name for rule in options.constraints for name in rule.group_names]
        names += [name for definition in definitions for name in parts_of(definition)]
        measured = measured_by(definitions)
        attributes = [
            *measured,
            *(group.attribute for group in definitions if isinstance(group, ValuesGroup)),
            *(by for rule in options.constraints if (by := rule.attribute)),
            *(name.partition("=")[0] for name in names if "=" in name),
        ]
        return cls(attributes, measured)

    def among(self, columns: Sequence[str]) -> dict[str, str]:
        """The column for each attribute that has one."""
        return {name: column for name in self.attributes if (column := find_column(columns, name))}
