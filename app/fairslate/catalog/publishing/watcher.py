"""A thread that notices what other replicas wrote, and what a crashed writer committed but did not publish."""

import itertools
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from fairslate.catalog.publishing.files import Generation
from fairslate.catalog.publishing.publisher import Publisher
from fairslate.catalog.store.database import Database
from fairslate.catalog.store.records import Head, all_heads
from fairslate.domain.errors import FairslateError

POLL_SECONDS = 0.2
POLLS_BETWEEN_FULL_CHECKS = 25

_MOST_JOBS = 8
_ABSENT = Head(0, None)
_log = logging.getLogger(__name__)

Name = tuple[str, str]


class StoreWatcher:
    """`offload(name)` catches up on a collection in another process, when that is long work."""

    def __init__(
        self,
        database: Database,
        publishers: Mapping[str, Publisher[Any]],
        generation: Generation,
        offload: Callable[[str], None] | None,
    ) -> None:
        self.store_is_up = False
        self._database = database
        self._publishers = publishers
        self._generation = generation
        self._offload = offload
        self._followed: dict[Name, Head] = {}
        self._jobs: dict[Name, threading.Thread] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="fairslate-watcher", daemon=True)

    def catch_up_now(self) -> None:
        for kind, name in self._stale(everything=True):
            self._publishers[kind].catch_up(name)
        self.store_is_up = True

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Work that takes longer is abandoned, which is as safe as a crash."""
        self._stopping.set()
        for thread in (self._thread, *self._jobs.values()):
            if thread.is_alive():
                thread.join(1)

    def _run(self) -> None:
        for poll in itertools.count(1):
            if self._stopping.wait(POLL_SECONDS):
                return
            try:
                stale = self._stale(everything=poll % POLLS_BETWEEN_FULL_CHECKS == 0)
            except Exception as error:  # Whatever went wrong, this replica must not stop following.
                if self.store_is_up:
                    _log.warning("serving what was last read from the store: %s", error)
                self.store_is_up = False
                continue
            if not self.store_is_up:
                _log.info("the store is available")
            self.store_is_up = True
            self._start_jobs(stale)

    def _stale(self, *, everything: bool) -> list[Name]:
        """Compare the published files with the store: the names that changed there, or all, to find lost files too."""
        with self._database.reading() as connection:
            heads = all_heads(connection)
        if everything:
            published = {
                (kind, name) for kind, publisher in self._publishers.items() for name in publisher.published.names()
            }
            heads = dict.fromkeys(published, _ABSENT) | heads
        stale = []
        for (kind, name), head in heads.items():
            changed = self._followed.get((kind, name)) != head
            if not (changed or everything):
                continue
            if not self._publishers[kind].is_at(name, head.stamp):
                self._followed.pop((kind, name), None)
                stale.append((kind, name))
            elif changed:
                self._followed[kind, name] = head
                self._generation.advance()  # Its writer may have died just after the rename.
                self._publishers[kind].published.refresh(name)
        return stale

    def _start_jobs(self, stale: list[Name]) -> None:
        """A thread for each, so that the rebuilding of one collection delays no other."""
        self._jobs = {key: job for key, job in self._jobs.items() if job.is_alive()}
        for key in [key for key in stale if key not in self._jobs][: _MOST_JOBS - len(self._jobs)]:
            job = threading.Thread(target=self._catch_up, args=key, name="fairslate-catch-up", daemon=True)
            self._jobs = {**self._jobs, key: job}
            job.start()

    def _catch_up(self, kind: str, name: str) -> None:
        publisher = self._publishers[kind]
        try:
            if self._offload and publisher.is_far_behind(name):
                self._offload(name)
            else:
                publisher.catch_up(name)
        except Exception as error:
            unexpected = not isinstance(error, FairslateError)
            _log.warning("%s %r is behind the store: %s", kind, name, error, exc_info=unexpected)
            self._stopping.wait(1)
