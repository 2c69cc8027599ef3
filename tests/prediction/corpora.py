"""Seeded collections, writes to them, and a way to ask for a prediction."""

import json

import msgspec

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.segment import build_segment
from fairslate.domain.items import StoredItem
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service.predict import predict_exposure
from fairslate.service.runtime import Runtime
from fairslate.wire.prediction import decode_prediction

WORDS = [f"w{number}" for number in range(40)]
ZIPF = [1 / rank for rank in range(1, len(WORDS) + 1)]
LABELS = ["red", "green", "blue"]


def random_item(rng, item_id, longest=25):
    attributes = {"tags": rng.sample(["a", "b", "c", "unknown"], rng.randint(0, 3))}
    if rng.random() < 0.9:
        attributes["kind"] = rng.choices(["big", "mid", "small", f"lone{item_id}"], [70, 25, 4, 1])[0]
    text = " ".join(rng.choices(WORDS, ZIPF, k=rng.randint(0, longest)))
    return {"id": item_id, "text": text, "groups": rng.sample(LABELS, rng.randint(0, 2)), "attributes": attributes}


def random_items(rng, size, longest=25):
    first = {"id": "first", "text": "w0 w1", "groups": LABELS, "attributes": {"kind": "big", "tags": ["a"]}}
    return [first, *(random_item(rng, number, longest) for number in range(size - 1))]


def random_query(rng):
    words = rng.choices([*WORDS[:12], *WORDS[-2:], "absent"], k=rng.randint(1, 5))
    return " ".join(words) if rng.random() < 0.5 else {word: rng.uniform(0.01, 5) for word in words}


def stored(items):
    return msgspec.convert(items, list[StoredItem])


def collection_of(items, language="none"):
    return Collection.of(stored(items), language)


def written_to(collection, upserts=(), deletions=()):
    index = collection.index.updated(build_segment(stored(list(upserts)), collection.language), list(deletions))
    return Collection("", 0, collection.language, {}, index)


def random_writes(rng, items, steps, longest=25):
    """After each of a series of small writes, the collection and the items that it should hold."""
    collection, current = collection_of(items), {item["id"]: item for item in items}
    for _ in range(steps):
        ids = rng.sample(range(len(items) + len(items) // 4), rng.randint(1, 1 + len(items) // 80))
        split = rng.choice([0, len(ids) // 2, len(ids)])
        upserts, deletions = [random_item(rng, item_id, longest) for item_id in ids[:split]], ids[split:]
        collection = written_to(collection, upserts, deletions)
        current = {key: item for key, item in current.items() if key not in deletions}
        current |= {item["id"]: item for item in upserts}
        yield collection, list(current.values())


def predict(snapshot=None, runtime=None, **fields):
    runtime = runtime or Runtime(Limits())
    return finish(predict_exposure(decode_prediction(json.dumps(fields).encode(), runtime.limits), runtime, snapshot))
