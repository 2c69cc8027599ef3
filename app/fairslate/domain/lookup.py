"""What a name that has no definition refers to, and what to do about one that refers to nothing."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property

from fairslate.domain.columns import Column
from fairslate.domain.definitions import Definitions, parts_of
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.items import ID, ItemTable
from fairslate.domain.nesting import reached_from
from fairslate.domain.spelling import KnownNames, folded, unseen_difference
from fairslate.domain.values import without_spare_zeros

NameLists = Callable[[], Iterable[Sequence[str]]]  # the names that stand together, as in one rule

_COMPARISON = re.compile(r"([^<>!=]+)(<=?|>=?|!=|==)")


class Lookup:
    """A name that matches no item is refused if it is a likely slip, and otherwise noted in `unmatched`."""

    def __init__(self, table: ItemTable, stored: ItemTable | None, defined: Definitions, together: NameLists) -> None:
        self.unmatched: dict[str, None] = {}
        self._tables = (table,) if stored is None or stored is table else (table, stored)
        self._stored, self._defined, self._together = stored, defined, together

    def group(self, name: str) -> tuple[str | None, Sequence[str]]:
        """The attribute (None: the labels) and the values in it that the name stands for."""
        attribute, equals, value = name.partition("=")
        if equals and (forms := self._forms(attribute, value)):
            return attribute, forms
        for table in self._tables:
            if name in table.labels.holders:
                return None, (name,)
        self._refuse_comparison(name)
        for table in self._tables:
            self._refuse_slip(name, table.labels.near(name))
        self._refuse_slip(name, self._defined_names.meant_by(name) if self._defined else None)
        if equals:
            self._refuse_near_value(name, attribute, value)
        else:
            self._refuse_near_label(name)
        self.unmatched[name] = None
        return (attribute, ()) if equals and self.columns(attribute) else (None, ())

    def is_an_id(self, name: str) -> bool:
        """`id=7` is the item 7, unless an attribute or a label gives the name a meaning."""
        if not name.startswith(f"{ID}=") or self.columns(ID):
            return False
        return not any(name in table.labels.holders for table in self._tables)

    def values(self, attribute: str, values: Sequence[str]) -> Sequence[str]:
        """The forms in which items have these values. One is no slip for another that is given too."""
        forms = {value: self._forms(attribute, value) for value in values}
        for value in [value for value, found in forms.items() if not found]:
            for column in self.columns(attribute):
                if (near := column.near(value)) and near not in forms:
                    _refuse("value", f"{attribute}={value}", f"{attribute}={near}")
            self.unmatched[f"{attribute}={value}"] = None
        return [form for found in forms.values() for form in found]

    def not_plain(self, attribute: str | None, names: Mapping[str, str]) -> Set[str]:
        """Of many values with their names, those that need `group`. The others are just that value, or nothing."""
        columns = [table.labels for table in self._tables] if attribute is None else self.columns(attribute)
        if not columns or any(column.with_spare_zeros() for column in columns):
            return names.keys()
        if self._defined and not self._defined.keys().isdisjoint(names.values()):
            return names.keys()
        absent = set(names)
        for column in columns:
            absent -= absent & column.distinct
        if attribute is None or len(self._tables) > 1 or "=" in "".join(self._tables[0].labels.distinct):
            return absent
        if "." in "".join(absent) or not set(_loosely(absent)).isdisjoint(_loosely(columns[0].distinct)):
            return absent
        self.unmatched.update(dict.fromkeys(map(names.__getitem__, absent)))
        return set()

    def note_attribute(self, name: str) -> None:
        """For an attribute in which no item has a value."""
        if not self.columns(name):
            _refuse("attribute", name, self._attribute_names.meant_by(name))
        self.unmatched[name] = None

    def columns(self, attribute: str) -> list[Column]:
        return [column for table in self._tables if (column := table.attributes.get(attribute))]

    def _forms(self, attribute: str, value: str) -> list[str]:
        """`stock=0` also finds `0.00`. `2.0` finds the number 2 as well, unless some item has that very text."""
        columns = self.columns(attribute)
        is_held = any(value in column.holders for column in columns)
        number = value if is_held else without_spare_zeros(value)
        forms = [value] if is_held else [number] if any(number in column.holders for column in columns) else []
        if number[-1:].isdigit():
            forms += [form for column in columns for form in column.with_spare_zeros().get(number, ())]
        return forms

    def _refuse_slip(self, name: str, meant: str | None) -> None:
        """Who names both together, or defines the one by the other, knows that they are two."""
        if meant is not None and name not in reached_from([meant], self._defined):
            lists = [*self._together(), *map(parts_of, self._defined.values())]
            if not any(name in names and meant in names for names in lists):
                _refuse("group", name, meant)

    def _refuse_comparison(self, name: str) -> None:
        """`age<18` may be a label that this page lacks, so it is in doubt only where no item has labels."""
        found = _COMPARISON.match(name)
        if found and self.columns(found[1].strip()) and ("=" in found[2] or not self._has_labels):
            raise InvalidRequestError(
                f"the group {quoted(name)} matches nothing; a name can only be attribute=value, "
                'so define a group with gt, gte, lt, lte or "not" in "groups"'
            )

    def _refuse_near_value(self, name: str, attribute: str, value: str) -> None:
        """Values differ by one letter all the time, so only their case, space and Unicode form are in doubt."""
        meant = attribute if self.columns(attribute) else self._attribute_names.meant_by(attribute)
        for column in self.columns(meant) if meant else ():
            if near := column.near(value):
                self._refuse_slip(name, f"{meant}={near}")
        if meant and meant != attribute:
            self._refuse_slip(name, f"{meant}={value}")

    def _refuse_near_label(self, name: str) -> None:
        """The candidates' own labels change from page to page, so one that is absent is no slip for another."""
        if self._stored is not None:
            self._refuse_slip(name, self._stored.labels.known_names().meant_by(name))
        if not self._has_labels:
            for table in self._tables:
                for attribute, column in table.attributes.items():
                    if near := name if name in column.holders else column.near(name):
                        self._refuse_slip(name, f"{attribute}={near}")
        if attribute_meant := self._attribute_names.meant_by(name):
            example = next((value for column in self.columns(attribute_meant) for value in column.holders), "VALUE")
            raise InvalidRequestError(
                f"the group {quoted(name)} matches nothing; did you mean a value of the attribute "
                f"{quoted(attribute_meant)}, such as {quoted(f'{attribute_meant}={example}')}?"
            )

    @property
    def _has_labels(self) -> bool:
        return any(table.labels.holders for table in self._tables)

    @cached_property
    def _attribute_names(self) -> KnownNames:
        return KnownNames({name: None for table in self._tables for name in table.attributes})

    @cached_property
    def _defined_names(self) -> KnownNames:
        return KnownNames(self._defined)


def _loosely(values: Iterable[str]) -> list[str]:
    """Without case, space and Unicode form, all in one go."""
    return "".join(folded("\0".join(values)).split()).split("\0")


def _refuse(kind: str, name: str, meant: str | None) -> None:
    if meant is not None:
        raise InvalidRequestError(
            f"the {kind} {quoted(name)} matches nothing; did you mean {quoted(meant)}{unseen_difference(name, meant)}?"
        )
