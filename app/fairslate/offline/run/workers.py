"""Chunks spread over processes, with their results in order and few of them in memory."""

import io
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import pyarrow as pa

from fairslate.domain.errors import FairslateError
from fairslate.execution.pool import exit_with_parent
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.processes import process_context

type ChunkWork[Result] = Callable[[Reranker, Chunk], Result]

CHUNKS_IN_FLIGHT = 3  # for each worker

_job: tuple[Reranker, ChunkWork[Any]]


def map_chunks[Result](
    reranker: Reranker, work: ChunkWork[Result], chunks: Iterable[Chunk], workers: int
) -> Generator[Result]:
    """One worker means this process."""
    if workers == 1:
        yield from (work(reranker, chunk) for chunk in chunks)
        return
    pending: deque[Future[Result]] = deque()
    pool = ProcessPoolExecutor(workers, process_context(), _start, (reranker, work))
    try:
        for chunk in chunks:
            pending.append(pool.submit(_run, chunk._replace(rows=_packed(chunk.rows))))
            if len(pending) >= workers * CHUNKS_IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise FairslateError("a worker process died, perhaps for lack of memory; try fewer --workers") from error
    except BaseException:
        for process in multiprocessing.active_children():  # they may be minutes from the end of their chunks
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _packed(rows: pa.Table) -> bytes:
    """Pickling a slice would send the whole batch that it was cut from."""
    sink = io.BytesIO()  # growing a buffer of Arrow's own costs several times the copy
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return sink.getvalue()


def _start(reranker: Reranker, work: ChunkWork[Any]) -> None:
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers for Ctrl-C
    exit_with_parent()
    _job = reranker, work


def _run(chunk: Chunk) -> Any:
    reranker, work = _job
    return work(reranker, chunk._replace(rows=pa.ipc.open_stream(chunk.rows).read_all()))
