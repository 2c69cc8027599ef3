import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

import pytest

from fairslate.domain.errors import OverloadedError
from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool
from fairslate.execution.work import finish
from fairslate.solver import budget as search_caller
from fairslate.solver import solve as solving
from fairslate.solver.budget import Budget
from fairslate.solver.problem import Outcome, Status
from fairslate.solver.solve import solve
from tests.server import wait_until
from tests.solver import cases


def budget(seconds=60, **changes):
    return Budget(Deadline(seconds), **changes)


@pytest.fixture(scope="module")
def pool():
    pool = Pool(workers=1, queue_size=1, warm_up=partial(import_module, "fairslate.solver.cp_sat"))
    assert pool.wait_until_warm(60)
    yield pool
    pool.close()


@pytest.fixture
def full_pool():
    return Pool(workers=0, queue_size=0)


@pytest.fixture
def helpless_search(monkeypatch):
    monkeypatch.setattr(search_caller, "search", lambda *_, **__: Outcome(Status.UNDECIDED, stopped_by="effort"))


@pytest.fixture
def hasty_search(monkeypatch):
    """Stops at its first list, as if its effort had run out there, and knows no bound."""
    search = search_caller.search

    def hasty(problem, deadline, **limits):
        found = search(problem, deadline, **limits | {"max_gap": 1.0})
        return found if found.ranking is None else Outcome(Status.FEASIBLE, found.ranking, found.loss, 0.0, "effort")

    monkeypatch.setattr(search_caller, "search", hasty)


@pytest.mark.parametrize(("solver", "seeds"), [("auto", range(1000, 1400)), ("cp-sat", range(1400, 1500))])
def test_both_engines_agree_with_brute_force(solver, seeds, pool):
    for seed in seeds:
        task = cases.random_task(seed)
        answer = finish(solve(task, budget(max_gap=0, solver=solver, pool=pool)))
        cases.assert_agrees_with_brute_force(task.problem(), answer.outcome)
        assert answer.solver == solver.replace("auto", "search")


@pytest.mark.usefixtures("helpless_search")
def test_cp_sat_settles_what_the_search_cannot():
    for seed in range(60):
        task = cases.random_task(seed)
        answer = finish(solve(task, budget()))
        if cases.brute_force(task.problem())[0] is None:
            assert answer.outcome.status is Status.INFEASIBLE
        else:
            assert cases.valid(task.problem(), answer.outcome.ranking[None])[0]


@pytest.mark.usefixtures("hasty_search")
def test_cp_sat_closes_the_gap_at_high_effort_only():
    task = cases.disjoint_floors([0.25, 0.25, 0.25], k=5, n=9, seed=1)
    assert finish(solve(task, budget(max_gap=0))).outcome.status is Status.FEASIBLE
    answer = finish(solve(task, budget(max_gap=0, effort=solving.HIGH_EFFORT)))
    cases.assert_agrees_with_brute_force(task.problem(), answer.outcome)
    assert answer.solver == "cp-sat"


@pytest.mark.usefixtures("hasty_search")
def test_a_full_pool_refuses_a_request_only_if_there_is_no_list(full_pool):
    task = cases.disjoint_floors([0.25, 0.25, 0.25], k=5, n=9, seed=1)
    outcome = finish(solve(task, budget(effort=solving.HIGH_EFFORT, pool=full_pool))).outcome
    assert (outcome.status, outcome.stopped_by) == (Status.FEASIBLE, "clock")
    with pytest.raises(OverloadedError):
        finish(solve(task, budget(solver="cp-sat", pool=full_pool)))


def test_the_search_stands_in_where_the_model_is_too_large_for_cp_sat():
    answer = finish(solve(cases.disjoint_floors([0.3, 0.4], k=400, n=2000), budget(solver="cp-sat")))
    assert answer.solver == "search"
    assert answer.outcome.ranking is not None


def test_most_small_tasks_are_settled_in_a_glance_and_none_takes_longer_before_it_yields():
    tasks = [cases.disjoint_floors([0.4 + seed % 2 / 10, 0.45], k=10 + seed % 12, seed=seed) for seed in range(24)]
    tasks += [cases.random_task(seed, (*cases.KINDS, "absent")) for seed in range(100)]
    long = 0
    for task in [*tasks, cases.disjoint_floors([0.095] * 10, k=40)]:
        long += next(solve(task, spent := budget()), "finished") is None
        assert spent.effort_spent < 2 * solving.GLANCE_WITH_CAPS
    assert 0 < long < len(tasks) / 2


def test_cp_sat_is_never_quick():
    assert next(solve(cases.random_task(0), budget(solver="cp-sat")), "finished") is None


def test_a_solve_outlives_its_worker_and_frees_the_next_when_cancelled(pool):
    endless = budget(solver="cp-sat", pool=pool)
    with ThreadPoolExecutor(1) as threads:
        solving_it = threads.submit(finish, solve(cases.disjoint_floors([0.5, 0.5], k=30), endless))
        wait_until(lambda: pool.running)
        os.kill(victim := pool.pids[0], signal.SIGKILL)
        wait_until(lambda: pool.pids not in ([], [victim]) and pool.running)
        endless.deadline.cancel()
        assert solving_it.result(60).outcome.stopped_by == "clock"
    assert pool.running == 0
