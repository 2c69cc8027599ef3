"""Contracts kept and utility lost by the pacer, beside dual descent and a PID controller.

The pacer is told nothing. The other two know how many lists are to come, and are tuned on each stream in hindsight.
A loss is given as a multiple of the proven least loss. The rivals cannot run under a policy's own rules.
"""

from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

import fairslate
from benchmarks.common import parser, print_table
from benchmarks.streams import STREAMS, Stream, read_stream
from fairslate.domain.contracts import Contract
from fairslate.offline.evaluate.hindsight import Market, most_utility

LISTS_AN_UPDATE = 10
RESERVES = (0.01, 0.03, 0.1)


class Goals(NamedTuple):
    """One for each period of each contract. Each candidate counts for the goal in `of`, or for a last, empty one."""

    names: np.ndarray
    signs: np.ndarray
    amounts: np.ndarray
    is_count: np.ndarray
    first: np.ndarray
    last: np.ndarray
    of: np.ndarray


def weights_of(stream: Stream) -> np.ndarray:
    return 1 / np.log2(np.arange(2, stream.policy["k"] + 2))


def goals_of(stream: Stream) -> Goals:
    rows, of = [], np.full(stream.sellers.shape, -1)
    for name, fields in stream.contracts.items():
        contract = Contract(**fields)
        for period in sorted({contract.period_at(time) for time in stream.times[::100]}):
            first, last = stream.times.searchsorted(period)
            of[first:last][stream.sellers[first:last] == int(contract.groups[0].partition("=")[2])] = len(rows)
            amount = contract.promised * (1 if contract.is_count else (last - first) * weights_of(stream).sum())
            rows.append((name, -1.0 if contract.floor is None else 1.0, amount, contract.is_count, first, last))
    return Goals(*map(np.array, zip(*rows, ("", 0.0, 0.0, False, 0, 1), strict=True)), of)


@numba.njit
def control(scores, of, weights, signs, amounts, is_count, first, last, reserve, step, gains):
    """With a `step`, dual descent on the rate still needed; else PID `gains` on the gap to a straight schedule."""
    lists, k = np.zeros((len(scores), len(weights)), np.int64), len(weights)
    boosts, got, before, integral, previous = np.zeros((5, len(signs)))
    aim = amounts * np.where(is_count, 1.0, 1 + signs * reserve / 5)
    finish = last - (signs > 0) * reserve * (last - first)
    best = np.empty(k)
    for t in range(len(scores)):
        best[:] = -np.inf
        for item in range(scores.shape[1]):
            value, rank = scores[t, item] + boosts[of[t, item]] * signs[of[t, item]], k - 1
            if value > best[rank]:
                while rank and best[rank - 1] < value:
                    best[rank], lists[t, rank] = best[rank - 1], lists[t, rank - 1]
                    rank -= 1
                best[rank], lists[t, rank] = value, item
        for rank in range(k):
            goal = of[t, lists[t, rank]]
            got[goal] += 1.0 if is_count[goal] else weights[rank]
        for goal in range(len(signs) if t % LISTS_AN_UPDATE == 0 else 0):
            if t < first[goal] or (signs[goal] > 0 and got[goal] >= aim[goal]):
                boosts[goal] = 0.0
            elif step:
                needed = (aim[goal] - got[goal]) / max((finish[goal] - t) / LISTS_AN_UPDATE, 1.0)
                boosts[goal] = max(boosts[goal] + step * signs[goal] * (needed - got[goal] + before[goal]), 0.0)
            else:
                error = signs[goal] * (
                    aim[goal] * min((t - first[goal]) / (finish[goal] - first[goal]), 1.0) - got[goal]
                )
                integral[goal] = max(integral[goal] + error, 0.0)
                boosts[goal] = max(
                    gains[0] * error + gains[1] * integral[goal] + gains[2] * (error - previous[goal]), 0.0
                )
                previous[goal] = error
            before[goal] = got[goal]
    return lists


def judged(stream: Stream, goals: Goals, lists: np.ndarray) -> tuple[np.ndarray, float]:
    """What each goal got, and the utility."""
    weights, of = weights_of(stream), np.take_along_axis(goals.of, lists, 1) % len(goals.signs)
    got = np.bincount(of.ravel(), np.where(goals.is_count[of], 1, weights).ravel(), len(goals.signs))
    return got, float((np.take_along_axis(stream.scores, lists, 1) @ weights).sum())


def kept(stream: Stream, goals: Goals, got: np.ndarray) -> np.ndarray:
    return (goals.signs * (got - goals.amounts) >= -1e-9)[~np.isin(goals.names, ["", *stream.hopeless])]


def tuned(stream: Stream, goals: Goals, settings: list[tuple]) -> tuple[np.ndarray, float]:
    """The run that keeps the most, and of those loses the least."""
    problem = stream.scores, goals.of, weights_of(stream), *goals[1:6]
    runs = [judged(stream, goals, control(*problem, *setting)) for setting in settings]
    return max(runs, key=lambda run: (kept(stream, goals, run[0]).sum(), run[1]))


def paced(stream: Stream, contracts: dict) -> np.ndarray:
    pacer, ids, lists = fairslate.Pacer(contracts), list(range(stream.scores.shape[1])), []
    for time, scores, sellers in zip(*stream[:3], strict=True):
        candidates = {"ids": ids, "scores": scores, "attributes": {"seller": sellers.tolist()}}
        answer = pacer.rerank(candidates, time=datetime.fromtimestamp(time, UTC), **stream.policy)
        lists.append([result["id"] for result in answer["results"]])
    return np.array(lists)


def best_utility(stream: Stream, goals: Goals, got: np.ndarray) -> float:
    """For the promises, and for what the pacer delivered to the hopeless."""
    (lists, width), weights = stream.scores.shape, weights_of(stream)
    order = np.argsort(-stream.scores)
    scores, of = (np.take_along_axis(each, order, 1).ravel() for each in (stream.scores, goals.of))
    rows, starts = np.flatnonzero(of >= 0), np.arange(lists + 1)
    market = Market(starts * width, scores, np.ones(len(scores)), starts * len(weights), np.tile(weights, lists))
    by_kind = [
        sparse.csr_array(((goals.signs * is_kind)[of[rows]], (of[rows], rows)), (len(got), len(scores)))
        for is_kind in (~goals.is_count, goals.is_count)
    ]
    amounts = np.where(np.isin(goals.names, stream.hopeless), np.minimum(got, goals.amounts), goals.amounts)
    return most_utility(market, *by_kind, goals.signs * amounts)


def row(name: str, stream: Stream) -> list:
    goals, has_rules = goals_of(stream), "constraints" in stream.policy
    runs = [judged(stream, goals, paced(stream, stream.contracts))]
    plain = paced(stream, {}) if has_rules else np.argsort(-stream.scores)[:, : stream.policy["k"]]
    whole = judged(stream, goals, plain)[1]
    least = None if has_rules else whole - best_utility(stream, goals, runs[0][0])
    if not has_rules and not stream.hopeless:
        steps = np.median(np.ptp(stream.scores, axis=1)) * np.geomspace(1e-4, 3e-2, 6)
        runs.append(tuned(stream, goals, [(*pair, (0.0, 0.0, 0.0)) for pair in product(RESERVES, steps)]))
        gains = [(3 * p, 3 * p * i, 3 * p * d) for p in steps for i in (0.0, 0.003, 0.03) for d in (0.0, 1.0)]
        runs.append(tuned(stream, goals, list(product(RESERVES, [0.0], gains))))
    cells = [
        f"{kept(stream, goals, got).sum()}" + (f", {(whole - utility) / least:.2f}" if least else "")
        for got, utility in runs
    ]
    return [name, len(kept(stream, goals, runs[0][0])), f"{1 - runs[0][1] / whole:.1%}", *[*cells, "", ""][:3]]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--lists", type=int, default=6000, help="in each stream")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--only", nargs="*", choices=STREAMS, default=STREAMS)
    arguments.add_argument("--folders", type=Path, nargs="+", default=[], help="streams of your own: see read_stream")
    args = arguments.parse_args()
    streams = {name: STREAMS[name](args.lists, args.seed) for name in args.only}
    streams |= {folder.name: read_stream(folder) for folder in args.folders}
    header = ["Stream", "Keepable", "Pacer's loss", "Pacer", "Tuned descent", "Tuned PID"]
    print_table("Promises kept, and loss over the least", header, (row(*pair) for pair in streams.items()))


if __name__ == "__main__":
    main()
