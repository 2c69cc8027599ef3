"""/rerank, its neighbours and /predict-exposure. Their bodies stay raw, as parsing costs more than solving."""

from functools import partial

from fastapi import APIRouter, Request

from fairslate.api.jobs import Operation
from fairslate.api.routes import examples
from fairslate.api.routes.admission import Reading, lanes_of
from fairslate.api.routes.spec import takes
from fairslate.api.transport.problems import problem
from fairslate.api.transport.reply import Reply
from fairslate.service import audit, batch, frontier, predict, rerank
from fairslate.wire.bodies import decode_audit, decode_batch, decode_frontier, decode_rerank
from fairslate.wire.prediction import PredictRequest, PredictResponse, decode_prediction
from fairslate.wire.requests import AuditBody, BatchBody, FrontierBody, RerankBody
from fairslate.wire.responses import AuditResponse, BatchResponse, FrontierResponse, RerankResponse

router = APIRouter()
post = partial(router.post, tags=["Rerank"])

RERANK = Operation(decode_rerank, rerank.rerank, is_paced=True)
BATCH = Operation(decode_batch, partial(batch.rerank_batch, describe=problem), is_paced=True)
PREDICT = Operation(decode_prediction, predict.predict_exposure)


@post("/rerank", summary="Rerank one list", response_model=RerankResponse, **takes(RerankBody, examples.RERANK, 409))
async def rerank_list(request: Request) -> Reply:
    """Maximises utility over the lists of k candidates that meet every constraint, and proves how close it came."""
    return await lanes_of(request).answer_one(request, RERANK)


@post("/rerank/batch", summary="Rerank many lists", response_model=BatchResponse, **takes(BatchBody, examples.BATCH))
async def rerank_batch(request: Request, lanes: Reading) -> Reply:
    """Answers come in order. A failed entry holds its problem and spoils no other."""
    return await lanes.answer_in_bulk(request, BATCH)


@post("/audit", summary="Report on a list", response_model=AuditResponse, **takes(AuditBody, examples.AUDIT))
async def audit_list(request: Request, lanes: Reading) -> Reply:
    """The candidates' order is taken as the list, and nothing is solved."""
    return await lanes.answer_one(request, Operation(decode_audit, audit.audit))


@post(
    "/frontier", summary="Price each alpha", response_model=FrontierResponse, **takes(FrontierBody, examples.FRONTIER)
)
async def trace_frontier(request: Request, lanes: Reading) -> Reply:
    """The utility kept, the shares and the infeasible rate at each alpha, for one request or a sample."""
    return await lanes.answer_in_bulk(request, Operation(decode_frontier, frontier.frontier))


@post("/predict-exposure", tags=["Predict"], response_model=PredictResponse, **takes(PredictRequest, examples.PREDICT))
async def predict_exposure(request: Request) -> Reply:
    """Predicts each group's exposure for a query. In production, name a stored `collection` in place of `documents`."""
    return await lanes_of(request).answer_one(request, PREDICT)


SHORTCUTS = {"/rerank": rerank_list, "/predict-exposure": predict_exposure}
