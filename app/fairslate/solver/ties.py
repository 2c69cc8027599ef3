"""The order among ranks of equal weight, which utility leaves open and a reader still expects to go by score."""

from dataclasses import replace

import numpy as np

from fairslate.solver.budget import Budget
from fairslate.solver.problem import Floats, Indices, Outcome, Problem, Rows

EFFORT, EFFORT_PER_RANK = 0.2, 0.005
MAX_GAP = 0.001


def has_loose_ties(problem: Problem, outcome: Outcome) -> bool:
    """Whether ranks of equal weight may hold their items in another order than by score."""
    if outcome.ranking is None or len(set(problem.weights.tolist()) - {0.0}) == len(problem.weights):
        return False
    ranks = np.argsort(-problem.weights, kind="stable")
    rises = np.diff(problem.scores[outcome.ranking[ranks]])[np.diff(problem.weights[ranks]) == 0] > 0
    return bool(rises.any() or not problem.weights.all())


def order_ties(problem: Problem, outcome: Outcome, budget: Budget) -> Outcome:
    """Bring better items forward as far as the rules allow. Each keeps its weight, so the loss and the bound stand.

    It is a second search, with weights and scores that have no ties. Ranks of weight 0 may also take unlisted items.
    """
    ranking, k = outcome.ranking, len(problem.weights)
    if ranking is None or not has_loose_ties(problem, outcome):
        return outcome
    ranks = np.argsort(-problem.weights, kind="stable")
    rank_tiers = np.unique(np.append(0.0, problem.weights)).searchsorted(problem.weights).astype(np.float64)
    item_tiers = np.zeros(len(problem.scores))
    item_tiers[ranking] = rank_tiers
    items = np.lexsort((-problem.scores, -item_tiers))
    rows = problem.rows
    # By the rearrangement inequality, only lists with every item in its own tier reach this sum.
    in_their_tiers = Rows(
        np.vstack([rows.coefficients, item_tiers]),
        np.vstack([rows.weights, rank_tiers]),
        np.append(rows.lower, rank_tiers @ rank_tiers - 0.5),
        np.append(rows.upper, np.inf),
    )
    untied = replace(problem, scores=_falling(items), weights=_falling(ranks), rows=in_their_tiers)
    ordered = budget.search(untied, MAX_GAP, EFFORT + EFFORT_PER_RANK * k, hint=ranking)
    return replace(
        outcome,
        ranking=ranking if ordered.ranking is None else ordered.ranking,
        stopped_by="clock" if ordered.stopped_by == "clock" else outcome.stopped_by,
    )


def _falling(order: Indices) -> Floats:
    """Values that fall along `order`, most steeply at its start, where a change is most seen."""
    values = np.empty(len(order))
    values[order] = 1 / np.log2(np.arange(len(order)) + 2)
    return values
