"""A file of lists with its policies and its catalogue, ready to be worked through."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
from tqdm import tqdm

from fairslate.domain.definitions import Definitions
from fairslate.domain.errors import InvalidFileError, InvalidRequestError, quoted
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.candidates import order_in_time
from fairslate.offline.read.grouping import Lists
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.layout import FOOTER, LIST_PARTS, TREC_RUN, Layout, find_parts
from fairslate.offline.read.reader import Reader
from fairslate.offline.read.tables import Table, naming, open_table
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.output import write_tables
from fairslate.offline.run.processes import cores
from fairslate.offline.run.ranks import RunSummary, rerank_chunk
from fairslate.offline.run.recorded import RecordedLists, is_recording
from fairslate.offline.run.store import Catalogues, Store
from fairslate.offline.run.workers import ChunkWork, map_chunks
from fairslate.wire.bodies import decode_policy_file
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection

Files = Sequence[tuple[Table, Reader]]


class Inputs(NamedTuple):
    lists: Path
    policies: Sequence[Path]
    items: Path | None
    layout_of: Callable[[str], Layout]  # by role: "" or "items"
    store: Store
    limits: Limits


@dataclass(frozen=True, slots=True)
class Job:
    policies: list[RerankOptions]
    lists: Lists | RecordedLists
    reranker: Reranker

    def map[Result](self, work: ChunkWork[Result], workers: int | None) -> Generator[Result]:
        """Do the work on each chunk of lists, by default on every core. One worker is this process."""
        spans = self.lists.spans(workers or cores())
        results = map_chunks(self.reranker, work, self.lists.chunks(spans), min(workers or cores(), len(spans)))
        progress = tqdm(total=len(self.lists.ids), unit=" lists", disable=None, leave=False)
        with closing(results), progress:
            for (first, end), result in zip(spans, results, strict=True):
                progress.update(end - first)
                yield result


@contextmanager
def open_job(
    inputs: Inputs, groups: Sequence[str] = (), by: Sequence[str] = (), by_time: bool = False, served: bool = False
) -> Iterator[Job]:
    """`groups` and `by` are needed beside the policies' own. Lists that were `served` need no scores."""
    layout, limits = inputs.layout_of(""), inputs.limits
    is_recorded = is_recording(inputs.lists)
    if is_recorded and served:
        raise InvalidFileError(f"{inputs.lists}: it holds requests, and not the lists that were served for them")
    policies = [_read_policy(path, inputs, needs_k=not (served or is_recorded)) for path in inputs.policies]
    now = datetime.now(UTC).isoformat()  # one for the whole file
    policies = [each.model_copy(update={"time": each.time or now}) for each in policies or [RerankOptions()]]
    catalogues = Catalogues(inputs.store)
    stored = [] if inputs.items else [catalogues.pin(each.collection) for each in policies if each.collection]
    definitions: Definitions = {name: group for collection in stored for name, group in collection.groups.items()}
    wanted = Wanted.by(policies, definitions, groups, by)
    with ExitStack() as stack:
        files: Files = []
        if inputs.items:  # a recorded request may have rules of its own, on any attribute
            items = stack.enter_context(
                ItemFile.open(inputs.items, inputs.layout_of("items"), wanted, whole=is_recorded)
            )
            catalogues, files = replace(catalogues, items=items), [(items.table, items.reader)]
        if is_recorded:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="fairslate-")))
            yield Job(policies, RecordedLists(inputs.lists, scratch), Reranker(None, limits, catalogues.for_policy))
            return
        required = [*LIST_PARTS[: 2 if served else 3], *["time"] * by_time]
        optional = ["groups", *["score", "rank"] * served, *["time"] * wanted.needs_time(layout)]
        table = stack.enter_context(open_table(inputs.lists, layout, required, optional, TREC_RUN))
        reader = Reader.of(table, wanted)
        _refuse_absent_columns(wanted, layout, [*files, (table, reader)], stored)
        if inputs.items and any(each.collection for each in policies):
            _refuse_stored_groups(wanted, [*files, (table, reader)])
        lists = Lists(table, reader.columns, order_in_time(table, reader) if by_time else None)
        if served and lists.sizes[-1] == 1 and FOOTER.fullmatch(last := str(lists.ids[-1])):  # not an empty list
            raise InvalidFileError(f"the row {quoted(last)} looks like a footer; remove it, or move it up")
        longest = int(lists.sizes.argmax())
        limits.enforce("max_candidates", lists.sizes[longest], f"list {quoted(lists.ids[longest].as_py())}")
        yield Job(policies, lists, Reranker(reader, limits, catalogues.for_policy))


def rerank_file(
    job: Job,
    output: Path | None,
    workers: int | None,
    verbatim: bool,
    details: bool,
    rerank: Callable[..., tuple[pa.Table, RunSummary]] = rerank_chunk,
) -> tuple[RunSummary, int]:
    """Write the lists. Return their summary, and how many cells were marked as text."""
    total = RunSummary()

    def tables() -> Generator[pa.Table]:
        for table, summary in job.map(partial(rerank, options=job.policies[0], details=details), workers):
            total.add(summary)
            yield table
        total.refuse_strangers()

    with closing(tables()) as written:
        return total, write_tables(written, output, verbatim)


def _read_policy(path: Path, inputs: Inputs, needs_k: bool) -> RerankOptions:
    """The options in force, with a stored policy merged in."""
    with naming(path, InvalidRequestError):
        options = decode_policy_file(path.read_bytes(), inputs.limits)
        if options.policy:
            from fairslate.service.policies import with_policy
            from fairslate.service.runtime import Runtime

            with inputs.store.open() as catalog:
                options = with_policy(options, Runtime(inputs.limits, catalog))[0]
        if options.k is None and needs_k:
            raise InvalidRequestError("k: this field is required")
    return options.model_copy(update={"policy": None, "policy_version": None})


def _refuse_absent_columns(wanted: Wanted, layout: Layout, files: Files, stored: list[Collection]) -> None:
    others = [name for table, _ in files for name in table.others]
    names = others + [name for table, _ in files for name in table.parts.values()]
    if "groups" in layout.columns:
        find_parts(names, layout, ["groups"])
    layout.refuse_stray_separators(names)
    found = [name for _, reader in files for name in reader.attributes]
    wanted.refuse_absent(found, others, partial(_has_label, files), stored)


def _refuse_stored_groups(wanted: Wanted, files: Files) -> None:
    """A file of items stands in for the policy's collection, but not for the definitions stored with that."""
    for name in wanted.named:
        if "=" not in name and not _has_label(files, name):
            raise InvalidRequestError(
                f"no item has the label {quoted(name)}; if the policy's collection defines that group, define it in "
                "the policy file or leave out --items"
            )


def _has_label(files: Files, start: str) -> bool:
    labelled = [(table, reader) for table, reader in files if "groups" in table.parts]
    labels = (reader.labels(rows) for table, reader in labelled for rows in table.batches([table.parts["groups"]]))
    return any(label.startswith(start) for each in labels for label in each.holders) if start else bool(labelled)
