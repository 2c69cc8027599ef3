"""For mypy, and never run: what a caller's type checker sees. Each `type: ignore` marks a mistake to catch."""

from typing import assert_type

import numpy as np

import fairslate
from fairslate import rerank
from fairslate.solver.problem import Problem  # noqa: F401
from fairslate.wire.responses import RerankResponse

columns = {"ids": np.arange(3), "scores": np.ones(3)}
assert_type(fairslate.rerank(columns, k=2), RerankResponse)
assert_type(rerank([{"id": 1, "score": 1}], k=2, position_bias=np.ones(2)), RerankResponse)
assert_type(fairslate.Client().rerank(columns, k=2), RerankResponse)
fairslate.rerank(columns, k="2")  # type: ignore[arg-type]
fairslate.Client().rerank(columns, depth=2)  # type: ignore[call-arg]


async def later() -> None:
    assert_type(await fairslate.AsyncClient().rerank(columns, k=2), RerankResponse)
    await fairslate.AsyncClient().predict_exposure("shoes", predictor="best")  # type: ignore[arg-type]
