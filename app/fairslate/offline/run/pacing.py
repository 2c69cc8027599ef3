"""A file's lists under contracts, one after another in the order of their times."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from fairslate.domain.contracts import Contract
from fairslate.domain.errors import InvalidRequestError, NoListError
from fairslate.domain.items import ID
from fairslate.ledger.replay import Replay
from fairslate.ledger.terms import Statement
from fairslate.ledger.warm_up import warm_up
from fairslate.offline.read.candidates import Entry
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.tables import naming
from fairslate.offline.run.jobs import Inputs, Job, open_job
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.ranks import Answer, RunSummary, tabulate
from fairslate.service.replay import paced
from fairslate.wire.contracts import decode_contracts
from fairslate.wire.requests import RerankOptions

_NEARLY_OVER = 0.05  # of a period: a file that comes this near to its end covers it


def read_contracts(path: Path) -> dict[str, Contract]:
    with naming(path, InvalidRequestError):
        if not (contracts := decode_contracts(path.read_bytes())):
            raise InvalidRequestError("it holds no contract")
    return contracts


@contextmanager
def open_paced_job(inputs: Inputs, contracts: Mapping[str, Contract]) -> Iterator[Job]:
    groups = [name for contract in contracts.values() for name in contract.group_names]
    by = [contract.divided_by for contract in contracts.values() if contract.divided_by]
    warm_up()
    with open_job(inputs, groups, [attribute for attribute in by if attribute != ID], by_time=True) as job:
        yield job


def advance_to(replay: Replay, entry: Entry) -> None:
    assert entry.time is not None
    replay.advance(entry.time.timestamp())


def paced_answer(replay: Replay, reranker: Reranker, entry: Entry, policy: RerankOptions) -> Answer:
    advance_to(replay, entry)
    try:
        return reranker.ask(partial(paced, replay), entry, policy)
    except NoListError as error:
        return error.with_traceback(None)


def pace_chunk(
    replay: Replay, reranker: Reranker, chunk: Chunk, options: RerankOptions, details: bool
) -> tuple[pa.Table, RunSummary]:
    answers = ((entry, paced_answer(replay, reranker, entry, options)) for entry in reranker.entries(chunk))
    return tabulate(reranker, chunk, answers, details)


def judged_at(replay: Replay, statement: Statement) -> float:
    """The end of the period if the file covers it, and otherwise the time of the last list."""
    start, end = statement.period
    return end if replay.now >= end - _NEARLY_OVER * (end - start) else replay.now
