"""Can we sell this? What each account gets by itself, would get, and could get, and what the contracts cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairslate.domain.contracts import Contract
from fairslate.domain.errors import InvalidFileError
from fairslate.domain.periods import instant_text
from fairslate.ledger.arrays import Floats
from fairslate.ledger.replay import Replay
from fairslate.ledger.standing import STATUSES, standing
from fairslate.ledger.terms import Statement
from fairslate.offline.evaluate.hindsight import most_utility
from fairslate.offline.evaluate.trace import Holdings, Trace
from fairslate.offline.run.jobs import Job
from fairslate.offline.run.pacing import judged_at


@dataclass(frozen=True)
class AccountRow:
    """The four amounts are shares, ratios or counts. `most` is with the account's items first in every list."""

    contract: str
    start: str
    group: str
    promised: float
    by_itself: float | None
    paced: float | None
    most: float | None
    status: str


@dataclass(frozen=True)
class CostRow:
    """No way to deliver as much of each promise loses less than `least_loss`, even with the future known."""

    lists: int
    utility: float
    loss: float
    loss_share: float | None
    least_loss: float | None


class Curves(NamedTuple):
    """Running totals, by list."""

    title: str
    unit: str
    times: Floats
    scheduled: Floats
    paced: Floats
    by_itself: Floats


class _Account(NamedTuple):
    statement: Statement
    row: AccountRow
    own: Holdings
    rival: Holdings | None
    lists: slice


class Evaluation:
    def __init__(self, job: Job, contracts: Mapping[str, Contract]) -> None:
        self.trace = trace = Trace(Replay(contracts))
        for _ in job.map(partial(trace.add_chunk, job.policies[0]), 1):
            pass
        trace.summary.refuse_strangers()
        statements = trace.replay.statements()
        if not any(statement.term["exposure"] for statement in statements):
            raise InvalidFileError(
                f"no list falls in a contract's period; the last is of {instant_text(trace.replay.now)}"
            )
        accounts = [account for statement in statements for account in self._accounts_of(statement)]
        self._accounts = sorted(accounts, key=lambda account: STATUSES.index(account.row.status))

    @property
    def rows(self) -> list[AccountRow]:
        """The worst status first."""
        return [account.row for account in self._accounts]

    def cost(self) -> CostRow:
        trace = self.trace
        utility, loss = trace.plain_utility, trace.plain_utility - trace.paced_utility
        least = max(utility - most_utility(trace.market, *self._goals()), 0.0) if trace.is_unruled else None
        return CostRow(len(trace.column("times")), utility, loss, loss / utility if utility > 0 else None, least)

    def curves(self, count: int) -> list[Curves]:
        drawn = [account for account in self._accounts if account.statement.term["lists"]]
        return list(map(self._curves_of, drawn[:count]))

    def _accounts_of(self, statement: Statement) -> Iterator[_Account]:
        trace, contract, period = self.trace, statement.signed.contract, statement.period
        statuses, named = standing(statement, judged_at(trace.replay, statement)).statuses, contract.named_accounts
        lists = slice(*trace.column("times").searchsorted(period))
        total = trace.column("totals")[lists].sum()
        for group, status in zip(statement.groups, statuses.tolist(), strict=True):
            name, rival_name = named.get(group, (group, None))
            own = trace.rows_of((tuple(contract.groups or ()), name) if contract.each else name, period)
            rival = trace.rows_of(rival_name, period) if rival_name else None
            amounts = []
            for column in "plain", "paced":
                whole = _amounts(contract, trace.column(column)[rival.rows]).sum() if rival else total
                amounts.append(_in_unit(contract, trace.column(column)[own.rows], whole))
            most = None if rival else _in_unit(contract, trace.at_the_top(own), total)
            start = instant_text(period.start, contract.zone)
            row = AccountRow(
                statement.signed.name, start, group, contract.promised, amounts[0], amounts[1], most, STATUSES[status]
            )
            yield _Account(statement, row, own, rival, lists)

    def _goals(self) -> tuple[sparse.csr_array, sparse.csr_array, Floats]:
        """Each floor and cap, or what was delivered where that falls short of it."""
        paced, totals = self.trace.column("paced"), self.trace.column("totals")
        goals: list[float] = []
        entries: dict[bool, list[Floats]] = {False: [np.zeros((3, 0))], True: [np.zeros((3, 0))]}
        for account in self._accounts:
            contract, term = account.statement.signed.contract, account.statement.term
            rivals = account.rival.rows if account.rival else account.own.rows[:0]
            rows = np.concatenate((account.own.rows, rivals))
            factors = np.repeat([1.0, -term["ratio"]], [len(account.own.rows), len(rivals)])
            delivered = factors @ _amounts(contract, paced[rows])
            for sign, promise in (1, term["floor"]), (-1, term["cap"]):
                if not np.isnan(promise) and len(rows):
                    entries[bool(term["is_count"])].append(
                        np.array([sign * factors, np.full(len(rows), len(goals)), rows])
                    )
                    goals.append(
                        min(sign * promise * (1 if term["is_count"] else totals[account.lists].sum()), sign * delivered)
                    )
        by_exposure, by_impression = (
            sparse.csr_array((joined[0], joined[1:].astype(np.int64)), (len(goals), len(paced)))
            for joined in map(np.hstack, entries.values())
        )
        return by_exposure, by_impression, np.array(goals)

    def _curves_of(self, account: _Account) -> Curves:
        trace, contract, (start, end) = self.trace, account.statement.signed.contract, account.statement.period
        times = trace.column("times")[account.lists]

        def running(column: str, found: Holdings) -> Floats:
            amounts = _amounts(contract, trace.column(column)[found.rows])
            return np.bincount(found.lists - account.lists.start, amounts, len(times)).cumsum()

        if contract.is_count:
            base = (times - start) / (end - start)
        else:
            base = running("paced", account.rival) if account.rival else trace.column("totals")[account.lists].cumsum()
        title, unit = (
            f"{account.row.contract}: {account.row.group}",
            "Impressions" if contract.is_count else "Exposure",
        )
        return Curves(
            title, unit, times, contract.promised * base, running("paced", account.own), running("plain", account.own)
        )


def _amounts(contract: Contract, exposure: Floats) -> Floats:
    return (exposure >= 0).astype(np.float64) if contract.is_count else np.maximum(exposure, 0)


def _in_unit(contract: Contract, exposure: Floats, whole: float) -> float | None:
    amount = float(_amounts(contract, exposure).sum())
    return int(amount) if contract.is_count else amount / float(whole) if whole else None
