"""Exposure guarantees for ranked lists. Each export is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairslate.domain.errors import (
        FairslateError,
        InfeasibleError,
        InvalidRequestError,
        NoListError,
        NotFoundError,
        OverloadedError,
        UndecidedError,
        UnreachableError,
    )
    from fairslate.domain.limits import Limits
    from fairslate.sdk.client import AsyncClient, Client
    from fairslate.sdk.local import Index, audit, frontier, predict_exposure, rerank, rerank_frame
    from fairslate.sdk.pacer import Pacer
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'fairslate' has no attribute {name!r}")
        endings = {"Client": "sdk.client", "Error": "domain.errors", "Limits": "domain.limits", "Pacer": "sdk.pacer"}
        module = next((module for ending, module in endings.items() if name.endswith(ending)), "sdk.local")
        globals()[name] = getattr(import_module(f"fairslate.{module}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "AsyncClient",
    "Client",
    "FairslateError",
    "Index",
    "InfeasibleError",
    "InvalidRequestError",
    "Limits",
    "NoListError",
    "NotFoundError",
    "OverloadedError",
    "Pacer",
    "UndecidedError",
    "UnreachableError",
    "audit",
    "frontier",
    "predict_exposure",
    "rerank",
    "rerank_frame",
]
