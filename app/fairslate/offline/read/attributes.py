"""Which columns and values a policy needs. The rest of a file is never looked at."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from fairslate.domain.columns import text_of
from fairslate.domain.definitions import Definitions, RecentGroup, ValuesGroup
from fairslate.domain.errors import InvalidRequestError, listing, quoted
from fairslate.domain.items import ID
from fairslate.domain.nesting import reached_from
from fairslate.offline.read.layout import Layout, find_column
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


class Wanted(NamedTuple):
    attributes: Sequence[str] = ()
    measured: Sequence[str] = ()  # those that are compared as numbers or dates
    named: Sequence[str] = ()  # labels, and groups of the form attribute=value
    recent: Sequence[str] = ()  # groups that depend on the list's time

    @classmethod
    def by(
        cls, policies: Iterable[RerankOptions], stored: Definitions, groups: Sequence[str] = (), by: Sequence[str] = ()
    ) -> Wanted:
        """All that the policies need, and those further groups and attributes."""
        needs = [cls(by)]
        for options in policies:
            ruled = [name for rule in options.constraints for name in rule.group_names]
            attributes = [rule.attribute for rule in options.constraints if rule.attribute]
            names = [*groups, *options.groups, *options.boosts, *ruled]
            needs.append(cls.of(names, {**stored, **options.groups}, attributes))
        return cls(*(list(chain(*field)) for field in zip(*needs, strict=True)))

    @classmethod
    def of(cls, groups: Iterable[str], definitions: Definitions, by: Sequence[str] = ()) -> Wanted:
        """What it takes to find these groups' members."""
        attributes, measured, named, recent = list(by), [], [], []
        for name in reached_from(groups, definitions):
            if (definition := definitions.get(name)) is None:
                named.append(name)
            elif isinstance(definition, ValuesGroup):
                attributes.append(definition.attribute)
                named += [f"{definition.attribute}={text_of(value)}" for value in definition.values]
            elif attribute := getattr(definition, "attribute", None):
                measured.append(attribute)
                recent += [name] * isinstance(definition, RecentGroup)
        return cls(attributes + measured, measured, named, recent)

    def needs_time(self, layout: Layout) -> bool:
        """A column `time` that a rule uses is about the items, and not the list."""
        return bool(self.recent) and ("time" in layout.columns or not find_column(self.attributes, "time"))

    def among(self, columns: Sequence[str]) -> dict[str, str]:
        """The column for each attribute that has one."""
        names = {*self.attributes, *(name.partition("=")[0] for name in self.named if "=" in name)}
        return {name: column for name in sorted(names) if (column := find_column(columns, name))}

    def refuse_absent(
        self, found: Iterable[str], columns: Sequence[str], has_label: Callable[[str], bool], stored: list[Collection]
    ) -> None:
        """A rule over a column that no file has would hold for every list. `has_label` takes the start of one."""
        found = set(found).union(*(collection.table.attributes for collection in stored))
        labels = [label for collection in stored for label in collection.table.labels.holders]
        for name in [f"{attribute}=" for attribute in self.attributes] + list(self.named):
            attribute, equals, value = name.partition("=")
            if attribute == ID and value:
                continue
            start = attribute + equals if equals else ""
            if not (
                (equals and attribute in found) or any(each.startswith(start) for each in labels) or has_label(start)
            ):
                lack = f"no column {quoted(attribute)} among" if equals else "no --groups-column of labels among"
                known = listing({*found, *columns})
                raise InvalidRequestError(f"the policy names {quoted(name.rstrip('='))}, but there is {lack} {known}")
