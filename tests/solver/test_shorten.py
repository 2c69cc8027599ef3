import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.execution.work import finish
from fairslate.solver.budget import Budget
from fairslate.solver.problem import Status
from fairslate.solver.shorten import solve_or_shorten
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Task
from tests.solver import cases


def page(brands, *, most=None, window=None, ceiling=None, floor=None, pin=None):
    """Return `task_at` for items of these brands, best first. The ceiling and the floor are on brand 0."""
    brands = np.array(brands)

    def task_at(k):
        weights = cases.log_weights(k)
        total = weights.sum()
        requirements = []
        if most:
            requirements.append(GroupCap("most", cases.make_cap(brands[:, None], np.ones(k), k, most)))
        if window:
            requirements.append(GroupCap("spacing", cases.make_cap(brands[:, None], np.ones(k), window, 1)))
        if ceiling:
            requirements.append(Ceiling("ceiling", brands == 0, weights, ceiling * total, 1e-9))
        if floor:
            requirements.append(Floor("floor", brands == 0, weights, floor * total, 1e-9))
        if pin:
            requirements.append(Placement("pin", 0, pin) if pin < k else Absent("pin"))
        return Task(-np.arange(len(brands), dtype=float), weights, requirements)

    return task_at


def shortened(task_at, k, solver="auto"):
    task, answer = finish(solve_or_shorten(task_at(k), task_at, Budget(Deadline(60), max_gap=0, solver=solver)))
    return len(task.weights), answer.outcome


@pytest.mark.parametrize("solver", ["auto", "cp-sat"])
def test_the_list_is_the_longest_that_brute_force_finds(solver):
    lengths = set()
    for seed in range(80):
        rng = np.random.default_rng(seed)
        rules = {"most": rng.choice(3), "window": rng.choice([0, 2, 4]), "ceiling": rng.choice([0, 0.25, 0.5])}
        task_at = page(rng.choice(3, 7, p=[0.6, 0.3, 0.1]), **rules)
        possible = [k for k in range(1, 7) if cases.brute_force(task_at(k).problem())[0] is not None]
        length, outcome = shortened(task_at, 6, solver)
        assert length == max(possible, default=6)
        cases.assert_agrees_with_brute_force(task_at(length).problem(), outcome)
        lengths.add(length)
    assert len(lengths) >= 5


def test_a_floor_that_fails_by_itself_does_not_shorten_the_list():
    length, outcome = shortened(page([0, 1, 2, 3, 4, 5], most=1, floor=0.5), 6)
    assert (length, outcome.status) == (6, Status.INFEASIBLE)


def test_a_cap_that_stands_in_the_way_of_a_floor_does():
    length, outcome = shortened(page([0, 0, 0, 1, 2, 3, 4, 5], most=1, floor=0.45), 6)
    assert (length, outcome.status) == (3, Status.OPTIMAL)


def test_a_pin_past_the_end_fails_at_the_length_that_the_caps_can_fill():
    length, outcome = shortened(page([0, 0, 0, 1, 1, 1], most=2, pin=5), 6)
    assert (length, outcome.status) == (4, Status.INFEASIBLE)
