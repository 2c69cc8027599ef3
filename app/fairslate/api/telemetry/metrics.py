"""Prometheus metrics. Every label's values come from the code or from stored policies, never from a request."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from fairslate.api.settings import SHARED_FOLDER
from fairslate.api.transport.spool import has_ended
from fairslate.service.served import Served

METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "DELETE"))
PHASES = ("queue", "decode", "work")
BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        # Looking up a metric's child by its labels costs more than counting, so each is looked up once.
        def counter(name: str, text: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, text, labels, "fairslate", registry=registry).labels)

        def histogram(name: str, text: str, *labels: str) -> Callable[..., Histogram]:
            return cache(Histogram(name, text, labels, "fairslate", registry=registry, buckets=BUCKETS).labels)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "fairslate", registry=registry, multiprocess_mode="livesum")

        self._requests = histogram("request_seconds", "Time to answer.", "method", "route", "status")
        self._phases = histogram("phase_seconds", "Time in each phase of a request.", "route", "phase")
        self._lists = counter("lists", "Lists asked for, by outcome and engine.", "status", "engine")
        self._policy_lists = counter("policy_lists", "Lists asked for under a stored policy.", "policy", "status")
        self._exposure = counter("policy_exposure", "Exposure of all the lists given under a policy.", "policy")
        self._group_exposure = counter("policy_group_exposure", "The part that went to a group.", "policy", "group")
        self._missed = counter(
            "policy_missed", "Lists that missed a floor or other constraint.", "policy", "constraint", "group"
        )
        self._queued = gauge("queue_depth", "Requests waiting in a lane.", "lane")
        self._running = gauge("running", "Requests at work in a lane.", "lane")
        self._ready = gauge("workers_ready", "Web workers that are ready.")
        self._with_store = gauge("workers_with_store", "Web workers that can reach the database.")

        if folder := os.environ.get(SHARED_FOLDER):
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            for path in Path(folder).glob("gauge_livesum_*.db"):
                if (pid := int(path.stem.rpartition("_")[2])) != os.getpid() and has_ended(pid):
                    path.unlink(missing_ok=True)

    def count_request(
        self, method: str, route: str, status: int, seconds: float, phases: Sequence[float] | None
    ) -> None:
        self._requests(method if method in METHODS else "other", route, status).observe(seconds)
        for phase, spent in zip(PHASES, phases or (), strict=False):
            self._phases(route, phase).observe(spent)

    def count_list(self, served: Served) -> None:
        self._lists(served.status, served.engine).inc()
        if served.policy is None:
            return
        self._policy_lists(served.policy, served.status).inc()
        self._exposure(served.policy).inc(served.exposure)
        for group, exposure in served.groups.items():
            self._group_exposure(served.policy, group).inc(exposure)
        for constraint, group, missed in served.constraints:
            self._missed(served.policy, constraint, group).inc(missed)  # shown at 0 from the first list on

    def set_state(self, depths: Mapping[str, tuple[int, int]], ready: bool, store_is_up: bool) -> None:
        for lane, (queued, running) in depths.items():
            self._queued.labels(lane).set(queued)
            self._running.labels(lane).set(running)
        self._ready.set(ready)
        self._with_store.set(store_is_up)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
