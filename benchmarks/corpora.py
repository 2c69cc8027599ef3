"""The text collections and queries of the prediction benchmarks.

`arxiv`, `reuters` and `wikipedia` are folders with items.jsonl.gz (the upload format) and queries.txt. The others are
made from these, from MovieLens's film names and from WordNet.
"""

import csv
import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from fairslate.catalog.collection import Collection
from fairslate.domain.columns import cell_of
from fairslate.domain.items import StoredItem
from fairslate.execution.work import finish
from fairslate.service.predict import predict_exposure
from fairslate.service.runtime import Runtime
from fairslate.wire.prediction import PredictRequest, PredictResponse

MAIN = ("wikipedia", "reuters", "arxiv")
PASSAGE_WORDS = 60


@dataclass
class Corpus:
    name: str
    items: list[StoredItem]
    queries: list[str]

    @cached_property
    def texts(self) -> list[str]:
        return [item.text or "" for item in self.items]

    @cached_property
    def attributes(self) -> list[str]:
        return sorted({name for item in self.items for name in item.attributes or ()})

    @cached_property
    def collection(self) -> Collection:
        return Collection.of(self.items)

    def groups_at(self, row: int, attribute: str) -> tuple[str, ...]:
        return cell_of((self.items[row].attributes or {}).get(attribute)) or ("unknown",)

    def predict(self, **fields: object) -> PredictResponse:
        return finish(predict_exposure(PredictRequest.model_validate(fields), Runtime(), self.collection))


def read_corpus(data: Path, name: str) -> Corpus:
    if name in MADE:
        return MADE[name](data)
    items = msgspec.json.Decoder(StoredItem).decode_lines(
        gzip.decompress((data / name / "items.jsonl.gz").read_bytes())
    )
    return Corpus(name, items, (data / name / "queries.txt").read_text("utf-8").splitlines())


def _first_sentences(data: Path, source: str, name: str) -> Corpus:
    """Titles alone, with queries of one to five words."""
    corpus = read_corpus(data, source)
    titles = [text.partition(". ")[0] for text in corpus.texts]
    items = [msgspec.structs.replace(item, text=title) for item, title in zip(corpus.items, titles, strict=True)]
    return Corpus(name, items, [" ".join(query.split()[: 1 + n % 5]) for n, query in enumerate(corpus.queries)])


def _passages(data: Path) -> Corpus:
    corpus = read_corpus(data, "wikipedia")
    items: list[StoredItem] = []
    for item, text in zip(corpus.items, corpus.texts, strict=True):
        words = text.split()
        for start in range(0, len(words), PASSAGE_WORDS):
            passage = " ".join(words[start : start + PASSAGE_WORDS])
            items.append(StoredItem(id=len(items), text=passage, attributes=item.attributes))
    return Corpus("passages", items, corpus.queries)


def _films(data: Path) -> Corpus:
    """Names of about three words. Every sixtieth film is left out, and its name is a query."""
    films = []
    with gzip.open(data / "ml-latest-small" / "movies.csv.gz", "rt", encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            if dated := re.fullmatch(r"(.*)\((\d{3})\d\)\s*", row["title"]):
                attributes: dict[str, Any] = {"genres": tuple(row["genres"].split("|")), "decade": f"{dated[2]}0s"}
                films.append(StoredItem(id=row["movieId"], text=dated[1], attributes=attributes))
    return Corpus("films", [film for n, film in enumerate(films) if n % 60], [film.text or "" for film in films[::60]])


def _definitions(data: Path) -> Corpus:
    """Definitions of about ten words. Every 800th is left out, and its first two to six words are a query."""
    senses: list[StoredItem] = []
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        for line in (data / "wordnet" / f"data.{part_of_speech}").read_text("utf-8").splitlines():
            if sense := re.match(r'\d{8} (\d\d) .*? \| ([^"]*)', line):  # usage examples follow, in quotes
                attributes: dict[str, Any] = {"category": sense[1], "part_of_speech": part_of_speech}
                senses.append(StoredItem(id=len(senses), text=sense[2], attributes=attributes))
    queries = [" ".join((sense.text or "").split()[: 2 + n % 5]) for n, sense in enumerate(senses[::800])]
    return Corpus("definitions", [sense for n, sense in enumerate(senses) if n % 800], queries)


MADE: dict[str, Callable[[Path], Corpus]] = {
    "passages": _passages,
    "titles": lambda data: _first_sentences(data, "arxiv", "titles"),
    "headlines": lambda data: _first_sentences(data, "reuters", "headlines"),
    "films": _films,
    "definitions": _definitions,
}
