"""A file of lists with its policy and its catalogue, ready to be worked through."""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
from tqdm import tqdm

from fairslate.domain.errors import InvalidRequestError, VersionMismatchError, quoted
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.grouping import Census, chunks_of, spans_of, take_census
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.layout import LIST_PARTS, TREC_RUN, Layout
from fairslate.offline.read.reader import Reader
from fairslate.offline.read.tables import Table, naming, open_table, require_named
from fairslate.offline.run.lists import Reranker, RunSummary, rerank_chunk
from fairslate.offline.run.output import write_tables
from fairslate.offline.run.store import Store
from fairslate.offline.run.workers import Result, Work, map_chunks
from fairslate.service.policies import with_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_options
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


class StoredCollection(NamedTuple):
    store: Store
    name: str
    version: int


@dataclass(frozen=True, slots=True)
class Job:
    options: RerankOptions
    table: Table
    reader: Reader
    census: Census
    items: ItemFile | StoredCollection | None
    limits: Limits

    def map(self, work: Work[Result], workers: int | None) -> Generator[Result, None, None]:
        """Do the work on each chunk of lists, by default on every core."""
        spans = spans_of(self.census, workers or cores())
        prepare = partial(_reranker, self.reader, self.limits, self.items)
        chunks = chunks_of(self.table, self.reader.columns, self.census, spans)
        results = map_chunks(prepare, work, chunks, min(workers or cores(), len(spans)))
        progress = tqdm(total=len(self.census.sizes), unit=" lists", disable=None, leave=False)
        with closing(chunks), closing(results), progress:
            for (first, end), result in zip(spans, results, strict=True):
                progress.update(end - first)
                yield result


@contextmanager
def open_job(
    path: Path, policy: Path, items_path: Path | None, layout: Layout, store: Store, limits: Limits
) -> Iterator[Job]:
    options, stored = _read_policy(policy, store, limits, needs_collection=items_path is None)
    wanted = Wanted.by(options, stored.groups if stored else {})
    with ExitStack() as stack:
        items: ItemFile | StoredCollection | None = None
        if stored:
            items = StoredCollection(store, stored.name, stored.version)
        elif items_path:
            items = stack.enter_context(ItemFile.open(items_path, layout, wanted, with_text=False))
        table = stack.enter_context(open_table(path, layout, LIST_PARTS, ["groups"], TREC_RUN))
        require_named(layout, "groups", table, *([items.table] if isinstance(items, ItemFile) else []))
        census = take_census(table)
        longest = int(census.sizes.argmax())
        limits.enforce("max_candidates", census.sizes[longest], f"list {quoted(census.list_ids[longest].as_py())}")
        yield Job(options, table, table.reader(layout, wanted), census, items, limits)


def rerank_file(job: Job, output: Path | None, workers: int | None, verbatim: bool) -> tuple[RunSummary, int]:
    """Write the lists. Return their summary, and how many cells were marked as text."""
    total = RunSummary()

    def tables() -> Generator[pa.Table, None, None]:
        for table, summary in job.map(partial(rerank_chunk, options=job.options), workers):
            total.add(summary)
            yield table

    with closing(tables()) as written:
        return total, write_tables(written, output, verbatim)


def _read_policy(
    path: Path, store: Store, limits: Limits, needs_collection: bool
) -> tuple[RerankOptions, "Collection | None"]:
    """The options in force, a stored policy merged in, and the stored collection that they name."""
    collection = None
    with naming(path, InvalidRequestError):
        options = decode_options(path.read_bytes(), limits)
        if options.policy or (options.collection and needs_collection):
            with store.open() as catalog:
                options = with_policy(options, Runtime(limits, catalog))[0]
                if options.collection and needs_collection:
                    collection = catalog.collection(options.collection)
        if options.k is None:
            raise InvalidRequestError("k: this field is required")
    return options.model_copy(update={"policy": None, "policy_version": None, "collection": None}), collection


def _reranker(reader: Reader, limits: Limits, items: ItemFile | StoredCollection | None) -> Reranker:
    if items is None:
        return Reranker(reader, limits, None)
    from fairslate.catalog.collection import Collection, warm_up

    warm_up()
    if isinstance(items, ItemFile):
        with naming(items.table.path, InvalidRequestError):
            return Reranker(reader, limits, Collection.of(items))
    with items.store.open(follow=False) as catalog:
        collection = catalog.collection(items.name)
    if collection.version != items.version:
        raise VersionMismatchError(f"the collection {quoted(items.name)} changed as the run began; start it again")
    return Reranker(reader, limits, collection)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
