import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.analysis import LANGUAGES, analyser
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.items import StoredItem
from tests.catalog.cases import contents, expected_contents


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("english", "Museum of the Baroque architecture", ["museum", "baroqu", "architectur"]),
        ("english", "to be, or NOT to be", []),
        ("english", "vitamin C's B_12", ["vitamin", "c", "s", "b", "12"]),
        ("english", "cafe\u0301 CAFÉ", ["café", "café"]),
        ("english", "\ufb01sh \uff26\uff29\uff33\uff28 fi\u00adsh", ["fish"] * 3),
        ("english", "red\u2014green\u00a0blue\u200bpink \u2764\ufe0f", ["red", "green", "blue", "pink"]),
        ("english", "nul\0byte \ud800 " + "x" * 101, ["nul", "byte"]),
        ("porter", "the generously", ["gener"]),
        ("german", "Die Häuser der STRASSE, daß Straße", ["haus", "strass", "strass"]),
        ("french", "l'architecture des musées", ["architectur", "mus"]),
        ("russian", "Книги и книга", ["книг", "книг"]),
        ("turkish", "İSTANBUL istanbul", ["istanbul", "istanbul"]),
        ("none", "The running हिन्दी 東京タワー", ["the", "running", "हिन्दी", "東", "京", "タワー"]),
    ],
)
def test_terms(language, text, terms):
    assert analyser(language)(text) == terms


def test_an_unknown_language_is_named_with_those_that_exist():
    with pytest.raises(InvalidRequestError, match=r"'klingon' is not one of .*english"):
        analyser("klingon")


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_indexer_finds_the_terms_that_a_query_would(language):
    chance = random.Random(language)
    pieces = [*"aeInst İßΣς東ー.,-_'\n\0\u2019\u00ad\u00a0\u0301\ufb01½", " the ", "ing ", "😀"]
    items = [StoredItem(id=number, text="".join(chance.choices(pieces, k=40))) for number in range(20)]
    assert contents(Collection.of(items, language)) == expected_contents(items, language)


def test_threads_can_share_an_analyser():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(analyser("english"), ["running dogs"] * 100)) == [["run", "dog"]] * 100
