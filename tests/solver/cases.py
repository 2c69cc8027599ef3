"""Seeded small tasks of every shape, and their answers by brute force."""

import itertools
from functools import cache

import numpy as np
import pytest

from fairslate.solver.problem import FREE, Cap, Status
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Ratio, Task

KINDS = ("floor", "floor", "ratio", "ceiling", "count", "count_cap", "exposure_cap", "spacing", "pin")


def log_weights(k):
    return 1 / np.log2(np.arange(k) + 2.0)


def random_scores(rng, n):
    plain = rng.random(n)
    ties = rng.integers(0, 3, n).astype(float)
    shapes = [plain, plain, plain, ties, ties, np.full(n, 2.5), -plain, plain * 1e-12, plain + 1e9, plain * 1e25]
    shapes.append(10.0 ** rng.integers(-8, 8, n))
    return shapes[rng.integers(len(shapes))]


def random_weights(rng, k):
    ranks = np.arange(k)
    with_zeros = rng.integers(0, 3, k).astype(float)
    with_zeros[rng.integers(k)] = 2.0
    shapes = [log_weights(k), log_weights(k), 1 / (ranks + 1.0), np.ones(k), 0.6**ranks, rng.random(k), with_zeros]
    return shapes[rng.integers(len(shapes))] * rng.choice([1, 1, 1, 1, 1e-7, 1e7])


def make_cap(groups_of_items, weights, window, limit, earlier=()):
    """A cap with one limit for every group; `groups_of_items` holds a list of group numbers for each item."""
    offsets = np.cumsum([0, *map(len, groups_of_items)])
    groups = np.array([group for groups in groups_of_items for group in groups], np.int64)
    size = 1 + max([0, *groups, *itertools.chain(*earlier)])
    return Cap(offsets, groups, weights, window, np.full(size, float(limit)), earlier)


def random_requirement(rng, kind, name, n, weights):
    k, total = len(weights), weights.sum()
    slack = 1e-9 * total
    members = rng.random(n) < rng.choice([0.25, 0.5])
    top = (np.arange(k) < rng.choice([k, rng.integers(1, k + 1)])).astype(float)
    brands, most = rng.integers(2, 6), rng.choice([1, 1, 2])

    def draw_brands():
        return tuple(int(g) for g in rng.choice(brands, rng.integers(1, most + 1) * (rng.random() < 0.9), False))

    groups = [draw_brands() for _ in range(n)]
    match kind:
        case "floor":
            return Floor(name, members, weights, rng.choice([0.1, 0.2, 0.3, 0.4, 0.5]) * total, slack)
        case "ratio":
            others = ~members if rng.random() < 0.5 else rng.random(n) < 0.4
            return Ratio(name, members, others, weights, rng.choice([0.3, 0.5, 0.9, 1.0]), slack)
        case "ceiling":
            return Ceiling(name, members, weights, rng.choice([0, 0.25, 0.4, 0.5, 0.7]) * total, slack)
        case "count":
            return (Floor if rng.random() < 0.5 else Ceiling)(name, members, top, float(rng.integers(0, 3)))
        case "count_cap":
            return GroupCap(name, make_cap(groups, top, k, rng.choice([0, 1, 1, 1, 2, 2, 2])))
        case "exposure_cap":
            return GroupCap(name, make_cap(groups, weights, k, rng.choice([0.4, 0.5, 0.7]) * total + slack))
        case "spacing":
            earlier = tuple(draw_brands() for _ in range(rng.choice([0, 0, 1, 4])))
            window = int(rng.integers(2, 7))
            return GroupCap(name, make_cap(groups, np.ones(k), window, 1 + (rng.random() < window / 8), earlier))
        case "absent":
            return Absent(name)
    return Placement(name, int(rng.integers(n)), int(rng.integers(k)))


def random_task(seed, kinds=KINDS, most_items=8, most_ranks=5, most_requirements=4):
    """About half of these are feasible. Some requirements are hard, and some have a priority."""
    rng = np.random.default_rng(seed)
    n = int(max(rng.integers(1, most_items + 1, 3)))
    k = int(min(n, max(rng.integers(1, most_ranks + 1, 2))))
    weights = random_weights(rng, k)
    requirements = []
    for number in range(rng.integers(1, most_requirements + 1)):
        new = random_requirement(rng, rng.choice(kinds), f"r{number}", n, weights)
        new.priority, new.hard = int(rng.random() < 0.2), bool(rng.random() < 0.1)
        pins = [each for each in requirements if isinstance(each, Placement)]
        if not (isinstance(new, Placement) and any(new.item == pin.item or new.rank == pin.rank for pin in pins)):
            requirements.append(new)
    return Task(random_scores(rng, n), weights, requirements)


def random_problem(seed, **shape):
    return random_task(seed, **shape).problem()


def disjoint_floors(alphas, k, n=300, seed=0):
    """One floor for each alpha, on groups that share out the items. Later groups score lower."""
    rng = np.random.default_rng(seed)
    group, weights = rng.permutation(n) % len(alphas), log_weights(k)
    total = weights.sum()
    floors = [Floor(f"g{g}", group == g, weights, alpha * total, 1e-9 * total) for g, alpha in enumerate(alphas)]
    return Task(rng.normal(size=n) - group * 1.5 / len(alphas), weights, floors)


@cache
def all_lists(n, k):
    return np.array(list(itertools.permutations(range(n), k)))


def memberships(cap):
    member = np.zeros((len(cap.offsets) - 1, len(cap.limits)))
    for item in range(len(member)):
        member[item, cap.groups[cap.offsets[item] : cap.offsets[item + 1]]] = 1
    return member


def fullest_windows(cap, lists):
    """Lists x groups: the most that a window collects, among those that hold one of the group's items on this page."""
    added = memberships(cap)[lists] * cap.weights[:, None]
    fullest = np.zeros((len(lists), len(cap.limits)))
    for start in range(-min(len(cap.earlier), cap.window - 1), lists.shape[1]):
        here = added[:, max(start, 0) : start + cap.window].sum(axis=1)
        before = cap.earlier[start:] if start < 0 else ()
        carried = np.array([sum(group in groups for groups in before) for group in range(len(cap.limits))])
        fullest = np.maximum(fullest, np.where(here > 0, here + carried, 0))
    return fullest


def valid(problem, lists):
    """Which of the lists, one a row, meet everything."""
    holds = ((lists == problem.pins) | (problem.pins == FREE)).all(axis=1)
    rows = problem.rows
    for coefficients, weights, lower, upper in zip(
        rows.coefficients, rows.weights, rows.lower, rows.upper, strict=True
    ):
        sums = coefficients[lists] @ weights
        holds &= (lower <= sums) & (sums <= upper)
    for cap in problem.caps:
        holds &= (fullest_windows(cap, lists) <= cap.limits).all(axis=1)
    return holds


def utilities(problem, lists):
    """Counted from the best score, which keeps an offset from drowning the differences."""
    return (problem.scores - problem.scores.max())[lists] @ problem.weights


def rounding_noise(problem):
    return 1e-13 * np.ptp(problem.scores) * problem.weights.sum()


def brute_force(problem):
    """Return the least loss of any valid list (None without one), and the unconstrained utility."""
    lists = all_lists(len(problem.scores), len(problem.weights))
    values = utilities(problem, lists)
    top = values[((lists == problem.pins) | (problem.pins == FREE)).all(axis=1)].max()
    holds = valid(problem, lists)
    return (top - values[holds].max() if holds.any() else None), top


def assert_agrees_with_brute_force(problem, outcome, max_gap=0.0):
    least, top = brute_force(problem)
    if least is None:
        assert outcome.status is Status.INFEASIBLE
        return
    noise = rounding_noise(problem)
    assert outcome.status is Status.OPTIMAL
    assert len(set(outcome.ranking)) == len(problem.weights)
    assert valid(problem, outcome.ranking[None])[0]
    assert outcome.loss == pytest.approx(top - utilities(problem, outcome.ranking), rel=1e-9, abs=noise)
    assert outcome.least_loss <= least * (1 + 1e-9) + noise
    assert outcome.least_loss <= outcome.loss
    assert outcome.gap <= max_gap + 1e-9
    assert_ties_keep_request_order(problem, outcome.ranking)


def assert_ties_keep_request_order(problem, ranking):
    """Among unpinned items that are treated alike, equal scores appear in request order, heaviest rank first."""

    def kind(item):
        groups = [frozenset(cap.groups[cap.offsets[item] : cap.offsets[item + 1]]) for cap in problem.caps]
        return problem.scores[item], *problem.rows.coefficients[:, item], *groups

    waiting = [item for item in range(len(problem.scores)) if item not in problem.pins]
    for rank in np.argsort(-problem.weights, kind="stable"):
        if problem.pins[rank] == FREE:
            assert ranking[rank] == next(item for item in waiting if kind(item) == kind(ranking[rank]))
            waiting.remove(ranking[rank])
