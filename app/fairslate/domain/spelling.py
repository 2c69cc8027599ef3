"""Telling a slip of the keyboard from another name."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from rapidfuzz import process
from rapidfuzz.distance import OSA

_WORDS = re.compile(r"\d+|[^\d\s_-]+")
_MOST_REMEMBERED = 10_000


class KnownNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_letters = {"".join(_words(name)): name for name in names}
        self._letters = list(self._by_letters)
        self._meant: dict[str, str | None] = {}

    def meant_by(self, name: str) -> str | None:
        """The known name that differs from this one by case, by separators, or by one slip in a word."""
        if name not in self._meant:
            if len(self._meant) >= _MOST_REMEMBERED:
                self._meant = {}
            close = process.extract(
                "".join(_words(name)), self._letters, scorer=OSA.distance, score_cutoff=1, limit=None
            )
            known = (self._by_letters[letters] for letters, _, _ in close)
            self._meant[name] = next((each for each in known if _is_slip(name, each)), None)
        return self._meant.get(name)


def folded(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()


def look_alikes(values: Iterable[str]) -> list[list[str]]:
    """The sets of values that are the same once folded, in the order in which they are met."""
    first: dict[str, str] = {}
    alike: dict[str, list[str]] = {}
    for value in values:
        if (earlier := first.setdefault(folded(value), value)) != value:
            alike.setdefault(earlier, [earlier]).append(value)
    return list(alike.values())


def unseen_difference(one: str, other: str) -> str:
    """For a message in which the two would look the same."""
    return " (their accents are encoded differently)" * (normalize("NFC", one) == normalize("NFC", other))


def _words(name: str) -> list[str]:
    return _WORDS.findall(folded(name))


def _is_slip(name: str, known: str) -> bool:
    """For names within one edit. Numbers and short words are that close by design: s12 and s13, Iran and Iraq."""
    if re.findall(r"\d+", name) != re.findall(r"\d+", known):
        return False
    ours, theirs = _words(name), _words(known)
    if len(ours) != len(theirs) or "".join(ours) == "".join(theirs):
        return "".join(ours) == "".join(theirs)
    one, other = next(pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1])
    if sorted(one) == sorted(other):  # two letters swapped
        return len(one) >= 3
    return max(len(one), len(other)) >= (5 if len(one) == len(other) else 4)
