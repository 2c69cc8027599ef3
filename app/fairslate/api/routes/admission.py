"""What a route asks for before it runs: the worker's lanes, for a caller who may read or write."""

from typing import Annotated

from fastapi import Depends, Request

from fairslate.api.lanes import Lanes
from fairslate.api.transport.access import check_read, check_write
from fairslate.domain.errors import InvalidRequestError, quoted


def lanes_of(request: Request) -> Lanes:
    lanes: Lanes = request.scope["state"]["lanes"]
    return lanes


async def _for_reading(request: Request) -> Lanes:
    lanes = lanes_of(request)
    check_read(request, lanes.settings)
    return _admitted(request, lanes, writes=False)


async def _for_writing(request: Request) -> Lanes:
    lanes = lanes_of(request)
    check_write(request, lanes.settings)
    return _admitted(request, lanes, writes=True)


def _admitted(request: Request, lanes: Lanes, writes: bool) -> Lanes:
    """FastAPI would ignore a misspelt parameter, and `DELETE /policies/home?version=2` would delete all versions."""
    lanes.check_ready()
    parameters = request.scope["route"].dependant
    if writes or parameters.query_params:
        for name in request.query_params.keys() - {parameter.alias for parameter in parameters.query_params}:
            raise InvalidRequestError(f"unknown query parameter {quoted(name)}")
    return lanes


Reading = Annotated[Lanes, Depends(_for_reading)]
Writing = Annotated[Lanes, Depends(_for_writing)]
