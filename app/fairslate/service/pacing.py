"""The contracts' part in one list: the boosts that they add to its plan, and the posting that it leaves for them."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from fairslate.domain.boosts import LEAVE_OUT
from fairslate.ledger.posting import Posting, posting_for
from fairslate.ledger.watch import Steering, Watch
from fairslate.service.plan import Plan
from fairslate.service.policies import refuse_redefinitions
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.wire.responses import RerankResponse


class Pacing(Protocol):
    def watch(self, policy: str | None) -> Watch | None: ...

    def note(self, posting: Posting) -> Posting:
        """Take note of a list that has been made, before the next one is. Returns what to commit."""


def steered(plan: Plan, asked: RerankOptions, pacing: Pacing | None) -> tuple[Plan, Steering | None, dict[str, float]]:
    """Also gives all the boosts in force, with which a dry run makes the same plan."""
    options = plan.options
    is_replay = options.dry_run and "boosts" in asked.model_fields_set
    if pacing is None or is_replay or (watch := pacing.watch(options.policy)) is None:
        return plan, None, {}
    if asked.groups and plan.policy and plan.collection:
        refuse_redefinitions(asked, plan.policy, plan.collection, list(filter(watch.rests_on, plan.groups.definitions)))
    steering = watch.steer(plan)
    if not options.boosts and not steering.full:
        return plan.with_boosts(steering.boosts, steering.boosted), steering, steering.boosts
    boosts = options.boosts | {name: options.boosts.get(name, 0.0) + boost for name, boost in steering.boosts.items()}
    boosts |= dict.fromkeys(steering.full, LEAVE_OUT)
    return plan.with_rules(options.constraints, boosts), steering, boosts


def posting_of(plan: Plan, steering: Steering | None, response: RerankResponse) -> Posting | None:
    """None for a list that does not count."""
    options = plan.options
    if options.dry_run or (options.policy is None and steering is None):
        return None
    listed = np.array([result["index"] for result in response["results"]], np.int64)
    report_by = plan.policy.report_by if plan.policy else ()
    return posting_for(plan, listed, (options.policy or "", options.policy_version or 0), report_by, steering)
