import math
import threading
from dataclasses import replace

import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.solver import cp_sat
from fairslate.solver.measure import holds
from fairslate.solver.problem import Status
from fairslate.solver.reduce import reduce
from fairslate.solver.task import Floor, GroupCap, Task
from tests.solver import cases


def solve(problem, max_gap=0.0, work=math.inf, hint=None, deadline=None):
    return cp_sat.solve(problem, max_gap, work, hint, deadline or Deadline(60))


def valid_lists(problem):
    lists = cases.all_lists(len(problem.scores), len(problem.weights))
    return lists[cases.valid(problem, lists)]


@pytest.mark.parametrize("shape", [{}, {"most_items": 16, "most_ranks": 3}], ids=["long lists", "dominated items"])
@pytest.mark.parametrize("max_gap", [0, 0.1])
def test_it_agrees_with_brute_force(shape, max_gap):
    for seed in range(250):
        problem = cases.random_problem(seed, **shape)
        cases.assert_agrees_with_brute_force(problem, solve(problem, max_gap), max_gap)


def test_any_valid_hint_leads_to_the_optimum():
    for seed in range(200):
        problem = cases.random_problem(seed, most_items=12, most_ranks=3)
        if len(lists := valid_lists(problem)):
            cases.assert_agrees_with_brute_force(problem, solve(problem, hint=lists[-1]))


def test_a_list_that_complies_comes_back_as_it_is_among_equal_scores():
    floor = Floor("odd", np.arange(4) % 2 == 1, cases.log_weights(3), 0.4)
    assert solve(Task(np.ones(4), cases.log_weights(3), [floor]).problem()).ranking.tolist() == [0, 1, 2]


def test_its_check_of_a_list_agrees_with_the_plain_formulas():
    for seed in range(200):
        problem = cases.random_problem(seed, most_items=5, most_requirements=2)
        lists = cases.all_lists(len(problem.scores), len(problem.weights))[::5]
        assert [holds(problem, each) for each in lists] == cases.valid(problem, lists).tolist()


def test_coarse_rounding_admits_no_bad_list_and_makes_no_false_claim(monkeypatch):
    monkeypatch.setattr(cp_sat, "ROW_UNITS", 16.0)
    monkeypatch.setattr(cp_sat, "COST_UNITS", 64.0)
    seen = set()
    for seed in range(300):
        problem = cases.random_problem(seed)
        outcome, (least, _) = solve(problem, 0.05), cases.brute_force(problem)
        seen.add(outcome.status)
        assert outcome.ranking is None or cases.valid(problem, outcome.ranking[None])[0]
        if least is not None:
            assert outcome.status is not Status.INFEASIBLE
            assert outcome.least_loss <= least * (1 + 1e-9) + cases.rounding_noise(problem)
    assert seen == set(Status)


@pytest.mark.parametrize(("margin", "ranking"), [(-1e-15, [0, 3, 1]), (1e-15, [3, 0, 1])])
def test_a_floor_is_told_from_its_neighbouring_float(margin, ranking):
    weights = cases.log_weights(3)
    floor = Floor("tail", np.arange(4) == 3, weights, weights[1] + margin)
    assert solve(Task(np.array([4.0, 3, 2, 1]), weights, [floor]).problem()).ranking.tolist() == ranking


def test_weights_that_vanish_are_no_trouble():
    weights = 1e-160 ** np.arange(3.0)
    task = Task(np.arange(4.0), weights, [Floor("last", np.arange(4) == 0, np.array([0, 0, weights[2]]), weights[2])])
    assert solve(task.problem()).ranking[[0, 2]].tolist() == [3, 0]


def test_few_items_are_kept_under_a_cap_on_hundreds_of_brands():
    rng = np.random.default_rng(0)
    cap = cases.make_cap(rng.integers(500, size=(5000, 1)), np.ones(20), 20, 2)
    task = cases.disjoint_floors([0.3, 0.3], k=20, n=5000)
    assert len(reduce(task.problem(), None, 10**6, Deadline(60)).items) == 40
    assert (
        len(
            reduce(
                replace(task, requirements=[*task.requirements, GroupCap("b", cap)]).problem(),
                None,
                10**6,
                Deadline(60),
            ).items
        )
        < 50
    )


def test_a_model_too_large_is_not_built():
    assert solve(cases.disjoint_floors([0.3, 0.3], k=1000, n=5000).problem()) is None


def test_a_limit_on_work_stops_at_the_same_list_every_time():
    problem = cases.disjoint_floors([0.19] * 5, k=20).problem()
    first, second = solve(problem, work=0.15), solve(problem, work=0.15)
    assert first.stopped_by == "effort"
    assert (first.loss, first.least_loss) == (second.loss, second.least_loss)


@pytest.mark.parametrize("cancelled", [False, True])
def test_it_stops_for_the_clock_and_when_cancelled(cancelled):
    deadline = Deadline(math.inf if cancelled else 0.2)
    if cancelled:
        threading.Timer(0.2, deadline.cancel).start()
    outcome = solve(cases.disjoint_floors([0.5, 0.5], k=30).problem(), deadline=deadline)
    assert (outcome.status, outcome.stopped_by) == (Status.UNDECIDED, "clock")


def test_a_second_try_after_the_first_has_overspent_ends_by_effort(monkeypatch):
    run = cp_sat._run
    monkeypatch.setattr(
        cp_sat, "_run", lambda model, gap, work, deadline: run(model, gap, 9 if work > 0 else work, deadline)
    )
    weights = cases.log_weights(3)
    floor = Floor("tail", np.arange(4) == 3, weights, weights[1] + 1e-15)  # rounding lets a bad list in
    assert solve(Task(np.array([4.0, 3, 2, 1]), weights, [floor]).problem(), work=1e-12).stopped_by == "effort"
