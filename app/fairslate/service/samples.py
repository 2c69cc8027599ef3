"""Which requests a policy's `record` keeps."""

import random
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from fairslate.service.plan import Plan
from fairslate.wire.requests import RerankRequest


class Sample(NamedTuple):
    policy: str
    time: datetime
    body: bytes
    defaults: bytes  # of its batch, as JSON


def take_sample(request: RerankRequest, plan: Plan, samples: list[Sample]) -> None:
    """Add to the samples of one HTTP request. Only the stored policy decides, so that no caller can ask for it."""
    if plan.policy is not None and plan.policy.record and random.random() < plan.policy.record:
        defaults = samples[0].defaults if samples else msgspec.json.encode(request.defaults or None)
        samples.append(Sample(str(plan.options.policy), datetime.now(UTC), request.body, defaults))
