import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.solver.balance import balance
from fairslate.solver.budget import Budget
from fairslate.solver.counting import overfull, underfull
from fairslate.solver.probe import probe
from fairslate.solver.problem import Status
from fairslate.solver.task import GroupCap, Task
from tests.solver import cases


def budget(**changes):
    return Budget(Deadline(60), **changes)


def test_counting_refutes_only_what_brute_force_refutes():
    rng = np.random.default_rng(0)
    problems = [cases.random_problem(seed, kinds=("floor", "ratio", "ceiling", "pin")) for seed in range(300)]
    for seed in range(200):
        alphas = rng.dirichlet(np.ones(rng.integers(2, 5))) * rng.uniform(0.7, 1.0)
        problems.append(cases.disjoint_floors(alphas, k=int(rng.integers(2, 6)), n=8, seed=seed).problem())
    refuted = [problem for problem in problems if overfull(problem)]
    assert len(refuted) > 50
    assert all(cases.brute_force(problem)[0] is None for problem in refuted)


def test_counting_refutes_only_the_caps_that_brute_force_refutes():
    problems = [cases.random_problem(seed, kinds=("count_cap", "exposure_cap", "spacing")) for seed in range(300)]
    refuted = [problem for problem in problems if underfull(problem)]
    assert len(refuted) > 30
    assert all(cases.brute_force(problem)[0] is None for problem in refuted)


@pytest.mark.parametrize(("unbranded", "expected"), [(7, True), (8, False)])
def test_three_brands_spaced_by_five_leave_eight_of_twenty_ranks_to_others(unbranded, expected):
    brands = [(item % 3,) for item in range(60)] + [()] * unbranded
    spacing = GroupCap("spacing", cases.make_cap(brands, np.ones(20), 5, 1))
    assert underfull(Task(np.zeros(len(brands)), np.ones(20), [spacing]).problem()) is expected


@pytest.mark.parametrize(("alpha", "expected"), [(0.1, True), (0.096, True), (0.07, False)])
def test_the_first_rank_alone_leaves_too_little_for_nine_other_tenths(alpha, expected):
    assert overfull(cases.disjoint_floors([alpha] * 10, k=20).problem()) is expected


def test_balancing_finds_most_valid_lists_and_no_others():
    feasible = found = 0
    for seed in range(200):
        problem = cases.random_problem(seed)
        ranking = balance(problem, budget(), 0.3, None)
        feasible += len(problem.rows.lower) > 0 and cases.brute_force(problem)[0] is not None
        if ranking is not None:
            found += 1
            assert len(set(ranking)) == len(ranking)
            assert cases.valid(problem, ranking[None])[0]
    assert found > 0.9 * feasible > 40


def test_balancing_meets_ten_floors_with_a_hundredth_to_spare():
    problem = cases.disjoint_floors([0.099] * 10, k=100).problem()
    assert cases.valid(problem, balance(problem, budget(), 5.0, None)[None])[0]


def test_a_probe_agrees_with_brute_force():
    for seed in range(200):
        problem = cases.random_problem(seed)
        outcome = probe(problem, budget(), 1.0)
        if cases.brute_force(problem)[0] is None:
            assert outcome.status is Status.INFEASIBLE
        else:
            assert cases.valid(problem, outcome.ranking[None])[0]
