from dataclasses import replace

import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.execution.work import finish
from fairslate.solver import partition
from fairslate.solver.budget import Budget
from fairslate.solver.conflict import conflict
from fairslate.solver.problem import Status
from fairslate.solver.relax import relax
from fairslate.solver.shortfall import MISSED
from fairslate.solver.solve import solve
from fairslate.solver.task import Ceiling, Floor, GroupCap, Placement, Ratio
from tests.solver import cases
from tests.solver.test_relax import levels


def budget(**changes):
    return Budget(Deadline(60), **changes)


def small_tight_problem(seed):
    """Floors that sum to 1, met by some list half of the time, on top of a random task."""
    rng = np.random.default_rng(seed)
    task = cases.random_task(seed, most_requirements=2)
    n, k, total = len(task.scores), len(task.weights), task.weights.sum()
    size = rng.integers(2, 4)
    group = rng.integers(-int(rng.random() < 0.3), size, n)
    if rng.random() < 0.6:
        shares = np.bincount(group[rng.permutation(n)[:k]].clip(0), task.weights, size)
    else:
        shares = np.full(size, total / size)
    floors = [Floor(f"g{g}", group == g, task.weights, shares[g], 1e-9 * total) for g in range(size)]
    return task.only([*floors, *task.requirements[: rng.integers(3)]]).problem()


def test_it_agrees_with_brute_force():
    proofs = []
    for seed in range(700):
        problem = small_tight_problem(seed)
        if not (outcome := partition.solve_partition(problem, budget(max_gap=0))):
            continue
        least, top = cases.brute_force(problem)
        noise = cases.rounding_noise(problem)
        if least is not None:
            assert outcome.status is not Status.INFEASIBLE
            assert outcome.least_loss <= least + noise
        if outcome.ranking is not None:
            assert cases.valid(problem, outcome.ranking[None])[0]
            assert outcome.loss == pytest.approx(top - cases.utilities(problem, outcome.ranking), rel=1e-9, abs=noise)
        if problem.weights.min() > 0:
            assert outcome.status is Status.INFEASIBLE if least is None else outcome.gap < 1e-9
            proofs.append(outcome.status)
    assert min(proofs.count(Status.INFEASIBLE), proofs.count(Status.FEASIBLE)) > 50


def test_floors_with_room_to_spare_are_left_to_the_engines():
    assert partition.solve_partition(cases.disjoint_floors([0.45, 0.45], k=20).problem(), budget()) is None


@pytest.mark.parametrize(("groups", "k"), [(2, 20), (3, 20), (4, 24), (10, 20), (10, 50)])
def test_even_shares_that_cannot_hold_are_refuted_with_a_conflict_and_a_closest_list(groups, k):
    task = cases.disjoint_floors([1 / groups] * groups, k)
    assert finish(solve(task, budget())).outcome.status is Status.INFEASIBLE
    assert len(conflict(task, budget())) >= 2
    worst = levels(task.requirements, relax(task, budget()).outcome.ranking[None]).max() / MISSED
    assert 0 < worst < (0.13 if (groups, k) == (10, 20) else 0.01)


def test_no_split_of_twenty_log_weights_is_even():
    sums = np.zeros(1)
    for weight in cases.log_weights(20):
        sums = np.append(sums, sums + weight)
    assert np.abs(sums / sums[-1] - 1 / 2).min() > 1e-9


@pytest.mark.parametrize(("groups", "k"), [(2, 30), (2, 50), (2, 100), (3, 50), (3, 100), (4, 100)])
def test_even_shares_that_can_hold_get_a_list(groups, k):
    task = cases.disjoint_floors([1 / groups] * groups, k)
    outcome = finish(solve(task, budget())).outcome
    assert cases.valid(task.problem(), outcome.ranking[None])[0]
    assert outcome.status is Status.OPTIMAL or k > 2 * partition.HALF


@pytest.mark.parametrize("form", ["ceilings", "range", "ratios", "capped"])
def test_halves_are_recognised_however_they_are_put(form):
    task = cases.disjoint_floors([0.5, 0.5], k=40)
    first, second = task.requirements
    ceilings = [Ceiling(f.name, f.members, f.weights, f.required, f.slack) for f in (first, second)]
    ratio = Ratio("r", first.members, second.members, task.weights, 1.0, first.slack)
    brands = cases.make_cap(np.arange(300)[:, None] % 60, np.ones(40), 40, 1)
    requirements = {
        "ceilings": ceilings,
        "range": [first, ceilings[0]],
        "ratios": [ratio, replace(ratio, members=ratio.others, others=ratio.members)],
        "capped": [first, second, GroupCap("brand", brands), Placement("pin", 7, 2)],
    }
    problem = task.only(requirements[form]).problem()
    assert cases.valid(problem, partition.solve_partition(problem, budget()).ranking[None])[0]
