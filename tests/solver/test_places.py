"""Shop pages: spacing, rows of a grid and many small floors, against brute force, HiGHS and the greedy loop."""

from dataclasses import replace

import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.execution.work import finish
from fairslate.solver.measure import holds
from fairslate.solver.problem import Status
from fairslate.solver.solve import Budget, solve
from fairslate.solver.task import Ceiling, Floor, GroupCap, Task
from tests.solver import cases
from tests.solver.test_search import assert_valid, highs, loss_of, run


def uneven(rng, groups, n):
    shares = 1 / np.arange(1, groups + 1)
    return rng.choice(groups, n, p=shares / shares.sum())


def spacing(labels, k, window, most=1):
    return GroupCap("spacing", cases.make_cap(labels[:, None].tolist(), np.ones(k), window, most))


def floor(members, weights, alpha):
    return Floor("floor", members, weights, alpha * weights.sum(), 1e-9 * weights.sum())


def feed(seed, n, k, alpha=0.0, weights=None):
    rng, weights = np.random.default_rng(seed), cases.log_weights(k) if weights is None else weights
    tail = rng.random(n) < 0.3
    rules = [spacing(uneven(rng, 7, n), k, 3), spacing(uneven(rng, 40, n), k, 4)]
    rules += [floor(tail, weights, alpha)] if alpha else []
    return Task(np.exp(0.6 * rng.normal(size=n) - 0.5 * tail), weights, rules)


def tagged(seed, n, k, window=3, most=1):
    """Items are in up to three spaced categories."""
    rng = np.random.default_rng(seed)
    tags = [sorted(set(uneven(rng, 12, rng.choice([1, 1, 2, 3])).tolist())) for _ in range(n)]
    rules = [GroupCap("tags", cases.make_cap(tags, np.ones(k), window, most)), spacing(uneven(rng, 40, n), k, 4)]
    return Task(rng.beta(2, 5, n), cases.log_weights(k), rules)


def sellers(seed, n, k, count=20):
    rng, weights = np.random.default_rng(seed), cases.log_weights(k)
    seller = np.append(np.arange(3 * count) % count, uneven(rng, 2 * count, n - 3 * count))
    rules = [floor(seller == each, weights, 0.4 / count) for each in range(count)]
    return Task(np.exp(0.6 * rng.normal(size=n)), weights, [*rules, spacing(uneven(rng, 30, n), k, 2)])


def grid(seed, n, k):
    """Three rows, each for only some of the items."""
    rng, row = np.random.default_rng(seed), np.arange(k) * 3 // k
    weights = 0.6**row * np.where(np.arange(k) % (k // 3) < k // 6, 1.0, 0.6)
    rules = [Ceiling("row", rng.random(n) < 0.4, (row == each) * 1.0, 0.0) for each in range(3)]
    rules += [floor(rng.random(n) < 0.25, weights, 0.35), spacing(uneven(rng, 40, n), k, k, 2)]
    return Task(rng.random(n), weights, rules)


def greedy(problem):
    """The best item that fits at each rank, or None."""
    ranking = []
    for length in range(1, len(problem.weights) + 1):
        caps = tuple(replace(cap, weights=cap.weights[:length]) for cap in problem.caps)
        rows = replace(problem.rows, weights=problem.rows.weights[:, :length], lower=problem.rows.lower - np.inf)
        so_far = replace(problem, rows=rows, caps=caps, pins=problem.pins[:length])
        unused = (item for item in np.argsort(-problem.scores, kind="stable") if item not in ranking)
        ranking.append(next((item for item in unused if holds(so_far, np.array([*ranking, item]))), None))
        if ranking[-1] is None:
            return None
    return np.array(ranking) if holds(problem, np.array(ranking)) else None


@pytest.mark.parametrize("max_gap", [0, 1e-3])
def test_agrees_with_brute_force(max_gap):
    kinds = ("spacing", "spacing", "spacing", "floor", "floor", "ratio", "ceiling", "exposure_cap", "count_cap", "pin")
    for seed in range(600):
        problem = cases.random_problem(seed, kinds=kinds, most_ranks=6, most_requirements=5)
        cases.assert_agrees_with_brute_force(problem, run(problem, max_gap), max_gap)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw",
    [
        lambda s: feed(s, 36, 12),
        lambda s: feed(s, 36, 12, 0.4),
        lambda s: sellers(s, 30, 12, 5),
        lambda s: grid(s, 40, 12),
        lambda s: tagged(s, 30, 12),
        lambda s: tagged(s, 30, 12, 5, 2),
    ],
    ids=["feed", "floor", "sellers", "grid", "tags", "two-of-a-tag"],
)
def test_agrees_with_highs_and_every_bound_on_the_way_is_true(draw, seed):
    problem = draw(seed).problem()
    outcomes, least = [run(problem, 0, effort) for effort in (0.01, 0.03, 0.06, 0.1, 50)], highs(problem)
    assert_valid(problem, outcomes[-1])
    assert outcomes[-1].gap == 0
    assert outcomes[-1].loss == pytest.approx(least, abs=1e-5)
    assert max(outcome.least_loss for outcome in outcomes) <= outcomes[-1].loss


@pytest.mark.parametrize(
    "draw",
    [
        lambda s: feed(s, 200, 30),
        lambda s: feed(s, 200, 24, 0.35),
        lambda s: sellers(s, 150, 48),
        lambda s: grid(s, 200, 24),
    ],
    ids=["feed", "floor", "sellers", "grid"],
)
def test_nine_pages_in_ten_are_proven_at_the_default_effort(draw):
    statuses = [finish(solve(draw(seed), Budget(Deadline(600)))).outcome.status for seed in range(20)]
    assert statuses.count(Status.OPTIMAL) >= 18


@pytest.mark.parametrize("seed", range(4))
def test_a_list_that_is_valid_and_no_more_does_not_stay_the_answer(seed):
    """With floors this near their limit, the first list comes from a walk that ignores the scores."""
    rng, weights = np.random.default_rng(seed), cases.log_weights(100)
    seller = uneven(rng, 27, 1000)
    rules = [floor(seller == each, weights, 0.028) for each in range(27)]
    task = Task(rng.random(1000), weights, [*rules, spacing(rng.integers(8, size=1000), 100, 2)])
    assert finish(solve(task, Budget(Deadline(600), effort=2))).outcome.gap < 0.3


@pytest.mark.parametrize("seed", range(12))
def test_no_list_is_worse_than_the_greedy_one_even_without_effort(seed):
    task = grid(seed, 60, 12) if seed % 3 == 0 else feed(seed, 60, 12, weights=np.random.default_rng(seed).random(12))
    task = replace(task, scores=task.scores.round(1)).only([r for r in task.requirements if not isinstance(r, Floor)])
    problem = task.problem()
    assert run(problem, effort=0).loss <= loss_of(problem, greedy(problem)) + 1e-12
    hurried = finish(solve(task, Budget(Deadline(600), max_gap=0.99, solver="cp-sat"))).outcome
    assert hurried.loss <= loss_of(problem, greedy(problem)) + 1e-12


@pytest.mark.parametrize("solver", ["auto", "cp-sat"])
@pytest.mark.parametrize("seed", range(3))
def test_a_forced_loss_does_not_loosen_the_proof(seed, solver):
    """Three items have a boost of 1,000 and one may be shown, so every list loses more than 1,000."""
    task, boosted = feed(seed, 40, 8, 0.3), np.arange(40) < 3
    rules = [*task.requirements, Ceiling("promotions", boosted, np.ones(8), 1.0)]
    task = Task(task.scores + 1000 * boosted, task.weights, rules)
    outcome = finish(solve(task, Budget(Deadline(600), solver=solver))).outcome
    assert outcome.status is Status.OPTIMAL
    assert outcome.loss > 1000
    assert outcome.loss - highs(task.problem()) < 0.03


def test_a_memo_saves_the_work_already_done():
    problem = feed(0, 200, 50, 0.35).problem()
    glanced = run(problem, effort=0.15)
    assert glanced.stopped_by == "effort"
    assert run(problem, effort=5, memo=glanced.memo).steps < run(problem, effort=5).steps
