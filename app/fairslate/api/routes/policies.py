"""/policies. What waits for a disk or a database runs in FastAPI's threads."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from fairslate.api.routes import examples
from fairslate.api.routes.admission import Reading, Writing
from fairslate.api.routes.spec import StoredName, errors, takes
from fairslate.api.routes.versions import Conditional, tagged, unless_known
from fairslate.api.transport.body import Body
from fairslate.api.transport.reply import Reply
from fairslate.service import policies
from fairslate.wire.policies import PoliciesResponse, PolicyResponse
from fairslate.wire.requests import PolicyBody

PolicyVersion = Annotated[int | None, Query(ge=1, le=10**15, description="Default: the latest.")]

router = APIRouter(prefix="/policies")


@router.put("/{name}", tags=["Policies"], response_model=PolicyResponse, **takes(PolicyBody, examples.POLICY, 403, 412))
async def put_policy(name: StoredName, request: Request, lanes: Writing, precondition: Conditional) -> Reply:
    """Stores a new version. A /rerank request then needs only `"policy": name` and its candidates."""
    body = await Body(request, lanes.settings).whole()
    with lanes.write:
        return tagged(await run_in_threadpool(policies.put_policy, name, body, lanes.runtime(), precondition))


@router.get("/{name}", tags=["Policies"], response_model=PolicyResponse, responses=errors(304, 412))
def get_policy(name: StoredName, lanes: Reading, precondition: Conditional, version: PolicyVersion = None) -> Reply:
    return unless_known("policy", policies.get_policy(name, lanes.runtime(), version), precondition)


@router.get("", tags=["Policies"])
def list_policies(lanes: Reading) -> PoliciesResponse:
    return policies.list_policies(lanes.runtime())


@router.delete("/{name}", tags=["Delete"], status_code=204, responses=errors(403, 412))
async def delete_policy(name: StoredName, lanes: Writing, precondition: Conditional) -> None:
    with lanes.write:
        await run_in_threadpool(policies.delete_policy, name, lanes.runtime(), precondition)
