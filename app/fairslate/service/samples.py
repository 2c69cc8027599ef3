"""Which requests a policy's `record` keeps."""

import random
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from fairslate.service.plan import Plan
from fairslate.wire.requests import RerankRequest


class Sample(NamedTuple):
    policy: str
    time: str
    body: bytes
    defaults: bytes  # of its batch, as JSON


def take_sample(request: RerankRequest, plan: Plan, samples: list[Sample]) -> None:
    """Add to the samples of one HTTP request."""
    if plan.policy and plan.policy.record and not plan.options.dry_run and random.random() < plan.policy.record:
        defaults = samples[0].defaults if samples else msgspec.json.encode(request.defaults or None)
        samples.append(
            Sample(str(plan.options.policy), plan.options.time or datetime.now(UTC).isoformat(), request.body, defaults)
        )
