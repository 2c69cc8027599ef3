"""The contracts' gauges. Any worker can give them all, as each follows the totals of the others."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from fairslate.domain.errors import StoreUnavailableError
from fairslate.ledger.ledger import LiveLedger
from fairslate.ledger.standing import STATUSES, standing
from fairslate.service.contracts import present_periods


class ContractGauges:
    def __init__(self, ledger: LiveLedger) -> None:
        self._ledger = ledger

    def exposition(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"fairslate_contract_{name}", text, labels=["contract", *labels])

        accounts = gauge("accounts", "Accounts with each status, in the present period or else the last.", "status")
        projected = gauge("projected_ratio", "The worst account's projection over its floor, or cap over projection.")
        boost = gauge("boost", "The largest boost, up or down.")
        now, periods = time.time(), present_periods(self._ledger)
        running = [pair for pair in periods if now < pair[1].end]
        statements = []
        for wanted in [periods, running] if self._ledger.catalog.store_is_up else [running]:
            with suppress(StoreUnavailableError):
                statements = self._ledger.statements(wanted)
                break
        for statement in statements:
            name, contract, stands = statement.signed.name, statement.signed.contract, standing(statement, time.time())
            for status, count in zip(STATUSES, np.bincount(stands.statuses, minlength=len(STATUSES)), strict=True):
                accounts.add_metric([name, status], int(count))
            boost.add_metric([name], np.abs(statement.accounts["boost"]).max(initial=0))
            known = stands.projected[np.isfinite(stands.projected)]
            ratios = [known.min() / contract.floor] if len(known) and contract.floor else []
            if ratios := ratios + ([contract.cap / known.max()] if contract.cap is not None and known.any() else []):
                projected.add_metric([name], min(ratios))
        yield from (accounts, projected, boost)
