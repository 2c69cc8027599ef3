from itertools import product

import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.solver.budget import Budget
from fairslate.solver.claims import Claims
from fairslate.solver.counting import underfull
from fairslate.solver.crowding import overfull
from fairslate.solver.probe import probe, second_opinion, settle_crowded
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
    refuted = [problem for problem in problems if overfull(problem, budget(), 1.0)]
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
    assert overfull(cases.disjoint_floors([alpha] * 10, k=20).problem(), budget(), 0.0) is expected


def test_a_second_opinion_finds_every_valid_list_and_no_others():
    for seed in range(200):
        problem = cases.random_problem(seed)
        outcome = second_opinion(problem, budget(), 0.5)
        if cases.brute_force(problem)[0] is None:
            assert outcome is None or outcome.status is Status.INFEASIBLE
        else:
            assert len(set(outcome.ranking)) == len(outcome.ranking)
            assert cases.valid(problem, outcome.ranking[None])[0]


@pytest.mark.parametrize(("floors", "alpha", "k"), [(10, 0.099, 100), (10, 0.087, 20), (30, 0.0285, 60)])
def test_floors_just_within_their_limit_get_a_list_at_once(floors, alpha, k):
    problem, spent = cases.disjoint_floors([alpha] * floors, k).problem(), budget()
    assert cases.valid(problem, settle_crowded(problem, spent).ranking[None])[0]
    assert spent.effort_spent < 2


@pytest.mark.parametrize(("floors", "alpha", "k"), [(10, 0.088, 20), (10, 0.09, 20), (30, 0.029, 60), (30, 0.03, 60)])
def test_floors_just_past_their_limit_are_refuted_at_once(floors, alpha, k):
    problem, spent = cases.disjoint_floors([alpha] * floors, k).problem(), budget()
    assert not overfull(problem, budget(), 0.0)  # counting alone does not see it
    assert settle_crowded(problem, spent).status is Status.INFEASIBLE
    assert spent.effort_spent < 2


@pytest.mark.parametrize(("floors", "k"), [(10, 60), (9, 48)])
def test_equal_floors_that_sum_to_one_are_refuted_before_any_walk(floors, k):
    problem, spent = cases.disjoint_floors([1 / floors] * floors, k).problem(), budget()
    assert not overfull(problem, budget(), 1.0)
    assert settle_crowded(problem, spent).status is Status.INFEASIBLE
    assert spent.effort_spent < 0.5


def test_prices_refute_only_what_no_sharing_of_the_ranks_meets_and_nearly_all_of_that():
    rng, impossible, refuted = np.random.default_rng(1), 0, 0
    for _ in range(300):
        groups, k = rng.integers(2, 5), rng.integers(3, 8)
        weights, sizes = -np.sort(-rng.choice([rng.random(k) + 0.1, cases.log_weights(k)])), rng.integers(1, 7, groups)
        needs = -np.sort(-rng.dirichlet(np.full(groups, 9))) * weights.sum() * rng.uniform(0.7, 1)
        held = np.array(list(product(range(groups + 1), repeat=k)))[:, None, :] == np.arange(groups)[:, None]
        possible = ((held @ weights >= needs) & (held.sum(axis=2) <= sizes)).all(axis=1).any()
        proven = Claims(weights, np.arange(groups), needs, sizes).refuted_by_prices(budget(), 1.0)
        assert not (possible and proven)
        impossible, refuted = impossible + (not possible), refuted + proven
    assert refuted > 0.9 * impossible > 50


def test_a_probe_agrees_with_brute_force():
    for seed in range(200):
        problem = cases.random_problem(seed)
        outcome = probe(problem, budget(), 1.0)
        if cases.brute_force(problem)[0] is None:
            assert outcome.status is Status.INFEASIBLE
        else:
            assert cases.valid(problem, outcome.ranking[None])[0]
