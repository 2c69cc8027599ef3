"""The search alone: against brute force, against HiGHS where that is out of reach, and on huge inputs."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from fairslate.execution.deadline import Deadline
from fairslate.solver.problem import FREE, Status
from fairslate.solver.search import STEPS_PER_EFFORT, search, unconstrained
from fairslate.solver.task import Floor, GroupCap, Task
from tests.solver import cases


def run(problem, max_gap=1e-3, effort=1.0, **more):
    return search(problem, Deadline(600), max_gap=max_gap, steps=int(effort * STEPS_PER_EFFORT), **more)


def loss_of(problem, ranking):
    return (problem.scores[unconstrained(problem)] - problem.scores[ranking]) @ problem.weights


def assert_valid(problem, outcome):
    assert len(set(outcome.ranking)) == len(problem.weights)
    assert cases.valid(problem, outcome.ranking[None])[0]
    assert outcome.loss == pytest.approx(loss_of(problem, outcome.ranking), rel=1e-9, abs=1e-12)


def highs(problem, whole=True):
    """The least loss on the model as printed, one variable for each item and rank, or None."""
    n, k, rows = len(problem.scores), len(problem.weights), problem.rows
    limits = [
        LinearConstraint(np.kron(np.eye(n), np.ones(k)), ub=1),
        LinearConstraint(np.kron(np.ones(n), np.eye(k)), 1, 1),
        LinearConstraint(
            np.einsum("ji,jr->jir", rows.coefficients, rows.weights).reshape(-1, n * k), rows.lower, rows.upper
        ),
    ]
    for cap in problem.caps:
        members = np.zeros((len(cap.limits), n))
        members[cap.groups, np.arange(n).repeat(np.diff(cap.offsets))] = 1
        for first in range(max(k - cap.window, 0) + 1):
            weights = cap.weights * np.isin(np.arange(k), range(first, first + cap.window))
            limits.append(LinearConstraint(np.kron(members, weights), ub=cap.limits))
    costs = -np.kron(problem.scores, problem.weights)
    result = milp(costs, constraints=limits, integrality=whole, bounds=Bounds(0, 1), options={"mip_rel_gap": 0})
    return problem.scores[unconstrained(problem)] @ problem.weights + result.fun if result.success else None


def overlapping_floors(seed, n, k, groups, alpha, brands=0):
    rng, weights = np.random.default_rng(seed), cases.log_weights(k)
    member, total = rng.random((groups, n)) < 0.25, weights.sum()
    rules = [Floor(f"g{g}", member[g], weights, alpha * total, 1e-9 * total) for g in range(groups)]
    if brands:
        rules.append(GroupCap("brand", cases.make_cap(rng.integers(brands, size=(n, 1)).tolist(), np.ones(k), k, 2)))
    return Task(rng.normal(size=n) - 0.7 * member.sum(axis=0), weights, rules).problem()


@pytest.mark.parametrize("max_gap", [0, 1e-3, 0.2])
def test_agrees_with_brute_force(max_gap):
    for seed in range(800):
        if problem := cases.random_problem(seed):
            cases.assert_agrees_with_brute_force(problem, run(problem, max_gap), max_gap)


def test_rows_do_not_leave_and_return_for_ever_on_a_plateau():
    kinds = ("floor", "floor", "floor", "ceiling", "ratio", "pin")
    problem = cases.random_problem(3490, kinds=kinds, most_items=9, most_ranks=6, most_requirements=5)
    cases.assert_agrees_with_brute_force(problem, run(problem, 1e-3), 1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_highs(seed):
    problem = overlapping_floors(seed, 24, 8, 3, 0.3, brands=seed % 2 * 7)
    outcome, least = run(problem, 0, effort=50), highs(problem)
    if least is None:
        assert outcome.status is Status.INFEASIBLE
    else:
        assert_valid(problem, outcome)
        assert outcome.gap == 0
        assert outcome.loss == pytest.approx(least, abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_every_bound_on_the_way_is_true_and_more_effort_never_hurts(seed):
    problem = overlapping_floors(seed, 200, 15, 5, 0.25, brands=seed % 2 * 30)
    outcomes = [run(problem, 0, effort) for effort in (0.003, 0.01, 0.03, 0.1, 0.3, 1, 100)]
    assert outcomes[0].status is not Status.OPTIMAL
    assert outcomes[-1].status is Status.OPTIMAL
    assert_valid(problem, outcomes[-1])
    assert max(outcome.least_loss for outcome in outcomes) <= outcomes[-1].loss
    assert [outcome.loss for outcome in outcomes] == sorted((outcome.loss for outcome in outcomes), reverse=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_list_is_proven_by_prices_alone_and_they_prove_no_more_than_the_linear_program(seed):
    problem = cases.disjoint_floors([0.1, 0.45], k=70, n=110, seed=seed).problem()
    outcome = run(problem, 0.05)
    assert outcome.status is Status.OPTIMAL
    assert_valid(problem, outcome)
    assert 0 < outcome.least_loss <= highs(problem, whole=False) + 1e-7


@pytest.mark.parametrize("seed", range(10))
def test_the_tree_does_not_stall_on_overlapping_floors(seed):
    assert run(overlapping_floors(seed, 500, 20, 5, 0.2), effort=10).status is Status.OPTIMAL


@pytest.mark.parametrize(
    ("n", "k", "groups", "alpha"), [(2000, 40, 20, 0.03), (10_000, 100, 50, 0.01), (50_000, 1000, 50, 0.01)]
)
def test_many_floors_get_a_valid_list(n, k, groups, alpha):
    for seed in range(3):
        problem = cases.disjoint_floors([alpha] * groups, k, n, seed).problem()
        assert_valid(problem, run(problem, patience=2 * STEPS_PER_EFFORT))


def test_a_valid_hint_is_never_lost():
    problem = overlapping_floors(0, 200, 15, 5, 0.25)
    best = run(problem, 0, effort=100)
    assert run(problem, 0, effort=0, hint=best.ranking).loss == pytest.approx(best.loss)


def test_a_passed_deadline_stops_the_search():
    problem = overlapping_floors(0, 500, 40, 12, 0.3)
    outcome = search(problem, Deadline(0), max_gap=0, steps=10**12)
    assert outcome.stopped_by == "clock"
    assert outcome.steps < STEPS_PER_EFFORT


def test_the_unconstrained_list_keeps_pins_and_request_order_on_ties():
    problem = Task(np.array([1.0, 3.0, 3.0, 2.0, 0.0]), np.array([0.5, 1.0, 0.2]), []).problem()
    assert unconstrained(problem).tolist() == [2, 1, 3]
    assert unconstrained(replace(problem, pins=np.array([FREE, 4, FREE]))).tolist() == [1, 4, 2]


def small_answers():
    problems = filter(None, map(cases.random_problem, range(150)))
    larger = overlapping_floors(1, 40, 8, 3, 0.3, brands=7)
    spaced = replace(larger, caps=(replace(larger.caps[0], window=3, limits=np.ones(7)),))
    outcomes = [run(problem, 1e-6) for problem in (*problems, larger, spaced)]
    return [f"{each.status} {each.loss:.3g}" for each in outcomes]


def test_the_kernels_do_the_same_as_plain_python():
    """Python checks every index, and assumes nothing about which arrays overlap."""
    script = f"from {__name__} import small_answers; print(small_answers())"
    plain = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert plain.stdout.strip() == str(small_answers()), plain.stderr
