"""Text to terms: normalise, fold case, split into words, drop stop words and stem."""

import threading
import unicodedata
from functools import cache
from importlib.resources import files

import Stemmer  # type: ignore[import-not-found]

from fairslate.domain.errors import InvalidRequestError, quoted

DEFAULT_LANGUAGE = "english"
NO_LANGUAGE = "none"
LANGUAGES = tuple(sorted([*Stemmer.algorithms(), NO_LANGUAGE]))
STEMMER_VERSION: str = Stemmer.version()
LONGEST_WORD = 100

_SAME_STOP_WORDS = {"porter": "english", "dutch_porter": "dutch"}
_TURKISH_CAPITALS = str.maketrans({"I": "\N{LATIN SMALL LETTER DOTLESS I}", "İ": "i"})
_ASCII_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))


class _WordCharacters(dict[int, str]):
    """A table for `str.translate` that leaves words between spaces. It fills as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if name.startswith("VARIATION SELECTOR") or (category == "Cf" and name != "ZERO WIDTH SPACE"):
            replacement = ""  # Invisible: soft hyphens, joiners, marks of direction.
        elif category[0] not in "LMN":
            replacement = " "
        elif name.startswith(("CJK", "HIRAGANA")):
            replacement = f" {character} "  # These scripts put no spaces between words.
        else:
            replacement = character
        if name:  # Unassigned code points would let a caller grow the table by a million entries.
            self[code] = replacement
        return replacement


_WORD_CHARACTERS = _WordCharacters()


class Analyser(threading.local):
    """Local to each thread, because a stemmer keeps state."""

    def __init__(self, language: str) -> None:
        self._turkish = language == "turkish"
        self._stemmer = None if language == NO_LANGUAGE else Stemmer.Stemmer(language, 0)
        self._stop_words = _stop_words(_SAME_STOP_WORDS.get(language, language))

    def __call__(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFKC", text)
        if self._turkish:
            text = text.translate(_TURKISH_CAPITALS)
        stop_words = self._stop_words
        words = [
            word
            for word in text.casefold().translate(_WORD_CHARACTERS).split()
            if word not in stop_words and len(word) <= LONGEST_WORD
        ]
        return [stem for stem in self._stemmer.stemWords(words) if stem] if self._stemmer else words


@cache
def analyser(language: str) -> Analyser:
    if language not in LANGUAGES:
        raise InvalidRequestError(f"language: {quoted(language)} is not one of {', '.join(LANGUAGES)}")
    return Analyser(language)


def chunks_of(text: str) -> list[bytes]:
    """Cut at ASCII spaces and punctuation, which no word spans. An indexer then analyses each distinct piece once."""
    return text.encode(errors="replace").translate(_ASCII_SEPARATORS).split()


@cache
def _stop_words(language: str) -> frozenset[str]:
    path = files(__package__) / "stop_words" / f"{language}.txt"
    return frozenset(path.read_text("utf-8").casefold().split() if path.is_file() else ())
