"""All that a list of one policy needs of the contracts. A copy can pass to another process."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fairslate.domain.items import ID
from fairslate.domain.values import without_spare_zeros
from fairslate.ledger.arrays import LINK, NONE, Floats, Numbers, with_room_for
from fairslate.ledger.kernels.counting import apply_boosts, rooms_of, take_room
from fairslate.ledger.members import NOBODY, Division, Finder, Key, Members, Newcomer, Page, members_of

_LABELS = Division(None)


class Steering(NamedTuple):
    """`boosts` are by group name, and `boosted` may have the scores with them. `full` groups are left out."""

    watch: Watch
    members: Members
    newcomers: list[Newcomer]
    boosts: dict[str, float]
    boosted: Floats | None
    full: list[str]


class Watch:
    """Any thread may steer while another adds subjects: the arrays grow before a new number can be found."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.keys = np.zeros(1, object)
        self.boosts = np.zeros(1)
        self.first_links = np.zeros(1, np.int64)
        self.links = np.zeros(1, LINK)
        self.room: Floats | None = None  # if there are caps on impressions, how many more each account may have
        self.caps_since = 0.0  # when the latest of those began
        self._link_count = 1
        self._finders: dict[Division, Finder] = {}
        self._odd_names: list[str] = []

    def take_all(self, division: Division) -> None:
        self._finder(division).takes_all = True

    def note_welcomed(self, division: Division, value: str) -> None:
        self._finder(division).welcomed[value,] = self.numbers[division.key(value)]

    def link(self, key: Key, account: int, is_rival: bool = False) -> None:
        """Let the subject's impressions count for the account."""
        subject, link = self.numbers.get(key) or self._add_subject(key), self._link_count
        self.links = with_room_for(self.links, link + 1)
        self.links[link] = self.first_links[subject], account, is_rival
        self.first_links[subject], self._link_count = link, link + 1

    def rests_on(self, group: str) -> bool:
        return group in self.numbers or any(group in division.inside for division in list(self._finders))

    def subjects_of(self, keys: Sequence[Key]) -> Numbers:
        return np.fromiter(map(self.numbers.get, keys, repeat(NONE)), np.int64, len(keys))

    def take_room(self, listed: Numbers) -> list[int]:
        """Count an impression of each of these subjects against the caps. Returns the accounts that they overfill."""
        return [] if self.room is None else list(take_room(self.first_links, self.links, self.room, listed))

    def steer(self, page: Page) -> Steering:
        newcomers: list[Newcomer] = []
        members, named = self._members(page, newcomers)
        if not len(members.places):
            return Steering(self, members, newcomers, {}, None, [])
        full = [] if self.room is None else self._full(page, members, named)
        boosted, steered, values = apply_boosts(*members, self.boosts, page.scores)
        boosts = dict(zip(self.keys.take(steered).tolist(), values.tolist(), strict=True))
        if named < len(members.places):  # a part of a group has no name, so its items are named
            parts = {key: boosts.pop(key) for key in list(boosts) if not isinstance(key, str)}
            for place, key in zip(members.places[named:].tolist(), self.keys[members.subjects[named:]], strict=True):
                if key in parts:
                    name = f"{ID}={page.ids[place]}"
                    boosts[name] = boosts.get(name, 0.0) + parts[key]
        # A penalty on a defined group may reach more than its members, which the plan must work out from the names.
        is_plain = not page.groups.definitions or all(boosts.get(name, 0) >= 0 for name in page.groups.definitions)
        return Steering(self, members, newcomers, boosts, boosted if is_plain else None, full)

    def _members(self, page: Page, newcomers: list[Newcomer]) -> tuple[Members, int]:
        """With the number of pairs, which come first, whose subjects are whole groups."""
        whole: list[Members] = []
        parts: list[Members] = []
        by_mask = [name for name in page.groups.definitions if name in self.numbers] + self._odd_names
        for division, finder in list(self._finders.items()):
            if (found := finder.find(page, newcomers)) is None:
                continue
            if division == _LABELS and len(self._finders) > 1:  # a label such as "a=b" yields to the attribute `a`
                by_mask += [name for name in set(self.keys.take(found.subjects).tolist()) if "=" in name]
            (parts if division.inside else whole).append(found)
        if by_mask:
            masked = {name: self.numbers[name] for name in by_mask}
            kept = [~np.isin(found.subjects, list(masked.values()), kind="table") for found in whole]
            whole = [Members(found.places[keep], found.subjects[keep]) for found, keep in zip(whole, kept, strict=True)]
            for name, subject in masked.items():
                places = members_of(page.groups, [name]).nonzero()[0]
                whole.append(Members(places, np.full(len(places), subject)))
        if len(whole) == 1 and not parts:
            return whole[0], len(whole[0].places)
        joined = Members(*map(np.concatenate, zip(NOBODY, *whole, *parts, strict=True)))
        return joined, sum(len(found.places) for found in whole)

    def _full(self, page: Page, members: Members, named: int) -> list[str]:
        """The groups with no room left, and the worst items of those with room for only some."""
        assert self.room is not None
        rooms = rooms_of(self.first_links, self.links, self.room, members.subjects)
        tight = (rooms < page.k).nonzero()[0]
        if not len(tight):
            return []
        if page.eligible is not None:
            tight = tight[page.eligible[members.places[tight]]]
        full = dict.fromkeys(self.keys[members.subjects[tight[(rooms[tight] <= 0) & (tight < named)]]].tolist())
        left = dict(zip(members.subjects[tight].tolist(), rooms[tight].tolist(), strict=True))
        subjects_at: dict[int, list[int]] = {}
        for pair in tight[np.argsort(-page.scores[members.places[tight]], kind="stable")].tolist():
            subjects_at.setdefault(int(members.places[pair]), []).append(members.subjects[pair])
        for place, subjects in subjects_at.items():
            if all(left[subject] > 0 for subject in subjects):
                left.update({subject: left[subject] - 1 for subject in subjects})
            elif full.keys().isdisjoint(self.keys[subjects]):
                full[f"{ID}={page.ids[place]}"] = None
        return list(full)

    def _finder(self, division: Division) -> Finder:
        if division not in self._finders:
            self._finders[division] = Finder(division)
        return self._finders[division]

    def _add_subject(self, key: Key) -> int:
        subject = len(self.numbers) + 1
        self.keys, self.boosts = with_room_for(self.keys, subject + 1), with_room_for(self.boosts, subject + 1)
        self.first_links = with_room_for(self.first_links, subject + 1)
        self.keys[subject], self.numbers[key] = key, subject
        inside, name = ((), key) if isinstance(key, str) else key
        if not inside:
            self._finder(_LABELS).subjects[name,] = subject
        for attribute in {name.partition("=")[0], *(each.attribute for each in self._finders if each.attribute)}:
            if (value := name.removeprefix(f"{attribute}=")) == name:
                continue
            finder = self._finder(Division(attribute, inside))
            finder.subjects[value,] = subject
            if not finder.takes_all and without_spare_zeros(value) != value:  # it may stand for a shorter number
                self._odd_names = [*self._odd_names, name]
        return subject
