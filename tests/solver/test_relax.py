from dataclasses import replace
from operator import eq

import numpy as np
import pytest

from fairslate.execution.deadline import Deadline
from fairslate.solver.annealing.walk import Walker
from fairslate.solver.budget import Budget
from fairslate.solver.conflict import conflict
from fairslate.solver.problem import Status
from fairslate.solver.reduce import reduce
from fairslate.solver.relax import relax
from fairslate.solver.shortfall import MISSED, least_level, parts
from fairslate.solver.solve import solve_problem
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Ratio, Task
from tests.solver import cases

KINDS = (*cases.KINDS, "floor", "absent")
CAPS = ("spacing", "spacing", "count_cap", "ceiling", "count", "floor")


def shortfalls(requirement, lists):
    """Lists x parts, by the formulas of the contract."""

    def share(missed, whole):
        return np.divide(missed, whole, out=np.zeros(np.shape(missed)), where=missed > 0)

    if isinstance(requirement, GroupCap):
        fullest = cases.fullest_windows(requirement.cap, lists)
        return share(fullest - requirement.cap.limits, fullest)
    if isinstance(requirement, Absent):
        return np.ones((len(lists), 1))
    if isinstance(requirement, Placement):
        return 1.0 * (lists[:, [requirement.rank]] != requirement.item)
    achieved = (requirement.members[lists] @ requirement.weights)[:, None]
    if isinstance(requirement, Ceiling):
        return share(achieved - requirement.limit - requirement.slack, achieved)
    if isinstance(requirement, Ratio):
        required = requirement.alpha * (requirement.others[lists] @ requirement.weights)[:, None]
    else:
        required = requirement.required
    return share(required - achieved - requirement.slack, required)


def levels(requirements, lists):
    return np.ceil(MISSED * np.hstack([np.zeros((len(lists), 0)), *(shortfalls(r, lists) for r in requirements)]))


def excess(requirement, lists):
    """What each list holds beyond a cap, in items and over all windows. A share counts only once it is far off."""
    if isinstance(requirement, Ceiling):
        limit = requirement.limit + requirement.slack
        cap = cases.make_cap([[0] * int(each) for each in requirement.members], requirement.weights, 99, limit)
    elif isinstance(requirement, GroupCap):
        cap = requirement.cap
    else:
        return np.zeros(len(lists))
    weights = cap.weights[cap.weights > 0]
    counted = (shortfalls(requirement, lists) > 0.9) | (len(set(weights)) <= 1)
    added, total = cases.memberships(cap)[lists] * cap.weights[:, None], np.zeros(len(lists))
    for start in range(-min(len(cap.earlier), cap.window - 1), max(lists.shape[1] - cap.window, 0) + 1):
        before = cap.earlier[start:] if start < 0 else ()
        carried = np.array([sum(group in groups for groups in before) for group in range(len(cap.limits))])
        beyond = added[:, max(start, 0) : start + cap.window].sum(axis=1) - np.maximum(cap.limits - carried, 0)
        total += (np.maximum(beyond, 0) * counted).sum(axis=1)
    return total / weights.mean() if len(weights) else total


def standing(task, lists):
    """For the hard requirements and then each priority: each list's levels, largest first, and its total excess."""
    tiers = [[r for r in task.requirements if r.hard]]
    tiers += [[r for r in task.requirements if not r.hard and r.priority == priority] for priority in (1, 0)]
    columns = []
    for tier in tiers:
        total = sum((excess(each, lists) for each in tier), np.zeros(len(lists)))
        columns += [-np.sort(-levels(tier, lists)), total.round(10)[:, None]]
    return np.hstack(columns)


def every_list(task):
    return cases.all_lists(len(task.scores), len(task.weights))


def feasible(task, requirements):
    return (levels(requirements, every_list(task)) == 0).all(axis=1).any()


def infeasible_tasks(seeds):
    tasks = (cases.random_task(seed, KINDS if seed % 3 else CAPS, most_items=7, most_requirements=5) for seed in seeds)
    return [task for task in tasks if not feasible(task, task.requirements)]


def budget(**changes):
    return Budget(Deadline(60), max_gap=0, **changes)


@pytest.mark.parametrize(("solver", "seeds"), [("auto", range(600)), ("cp-sat", range(600, 750))])
def test_relaxing_agrees_with_brute_force(solver, seeds):
    for task in infeasible_tasks(seeds):
        outcome = relax(task, budget(solver=solver)).outcome
        if not feasible(task, [r for r in task.requirements if r.hard]):
            assert outcome.status is Status.INFEASIBLE
            continue
        lists = every_list(task)
        standings = standing(task, lists)
        least = standings[np.lexsort(standings.T[::-1])[0]]
        assert standing(task, outcome.ranking[None])[0].tolist() == least.tolist()
        best = cases.utilities(task, lists[(standings == least).all(axis=1)]).max()
        assert cases.utilities(task, outcome.ranking) == pytest.approx(best, rel=1e-9, abs=cases.rounding_noise(task))


def test_levels_match_the_formulas_and_never_go_below_the_cheap_bound():
    for seed in range(300):
        task = cases.random_task(seed, KINDS, most_items=6)
        lists = every_list(task)
        expected = levels(task.requirements, lists)
        walker = Walker(task.only([]).problem(), task.requirements, lists[seed % len(lists)], budget())
        assert walker.best.levels.tolist() == expected[seed % len(lists)].tolist()
        bounds = np.repeat(list(map(least_level, task.requirements)), list(map(parts, task.requirements)))
        assert (bounds <= expected).all()


def test_a_conflict_is_infeasible_and_has_nothing_to_spare():
    for task in infeasible_tasks(range(400)):
        names = conflict(task, budget())
        named = [r for r in task.requirements if r.name in names]
        assert not feasible(task, named)
        assert all(feasible(task, [r for r in named if r is not left_out]) for left_out in named)


def sellers(sizes, alpha, k=20):
    """Seller 0 has the best items and no floor."""
    seller = np.repeat(np.arange(len(sizes)), sizes)
    weights = cases.log_weights(k)
    floors = [Floor(f"s{s}", seller == s, weights, alpha * weights.sum(), 1e-8) for s in range(1, len(sizes))]
    return Task(np.linspace(5, 1, len(seller)), weights, floors)


def test_an_absent_or_scarce_seller_costs_the_others_nothing():
    task = sellers([50, 30, 0, 1, 30], 0.2)
    ranking = relax(task, budget()).outcome.ranking
    assert levels(task.requirements, ranking[None])[0].tolist() == [0, MISSED, 38, 0]
    assert task.requirements[2].members[ranking[0]]


def test_two_scarce_sellers_take_the_two_best_ranks():
    task = sellers([50, 1, 1, 30], 0.2)
    ranking = relax(task, budget()).outcome.ranking
    assert ranking[:2].tolist() == [50, 51]
    assert levels(task.requirements, ranking[None])[0, 2] == 0


def test_a_cap_that_cannot_fill_the_page_is_passed_evenly_and_no_further_than_needed():
    brand = np.repeat(np.arange(4), [30, 30, 30, 1])
    cap = cases.make_cap(brand[:, None], np.ones(11), 11, 2)
    task = Task(np.linspace(5, 1, len(brand)), cases.log_weights(11), [GroupCap("brand", cap)])
    assert np.bincount(brand[relax(task, budget()).outcome.ranking]).tolist() == [4, 3, 3, 1]


def spaced(sites, window):
    """The items come best first, and a letter names each one's site."""
    k = len(sites)
    cap = cases.make_cap([[ord(site) - ord("a")] for site in sites], np.ones(k), window, 1)
    return Task(np.linspace(9, 1, len(sites)), cases.log_weights(k), [GroupCap("site", cap)])


def relaxed_sites(sites, task):
    return "".join(sites[item] for item in relax(task, budget()).outcome.ranking)


@pytest.mark.parametrize(
    ("sites", "expected"),
    [
        ("aaaaabc", "aaabaca"),
        ("a" * 12 + "bcdefghi", "aaaabacadaeafagahaia"),
    ],
)
def test_a_spacing_that_cannot_hold_is_broken_as_seldom_as_can_be(sites, expected):
    assert relaxed_sites(sites, spaced(sites, 2)) == expected


def test_on_a_long_list_every_spacer_parts_a_pair():
    sites = "a" * 140 + "b" * 60
    found = relaxed_sites(sites, spaced(sites, 2))
    assert sum(map(eq, found, found[1:], strict=False)) == 139 - 60


@pytest.mark.parametrize("weights", [np.ones(40), cases.log_weights(40)], ids=["count", "share"])
def test_a_cap_of_zero_that_cannot_hold_admits_as_little_as_can_be(weights):
    sold_out = np.arange(100) < 70
    task = Task(np.linspace(9, 1, 100), cases.log_weights(40), [Ceiling("none", sold_out, weights, 0.0)])
    ranking = relax(task, budget()).outcome.ranking
    assert sorted(ranking) == [*range(10), *range(70, 100)]
    assert np.flatnonzero(sold_out[ranking]).tolist() == list(range(10) if weights[-1] == 1 else range(30, 40))


def test_a_higher_priority_has_its_excess_made_least_before_a_lower_one_is_served():
    sold_out = np.arange(20) < 12
    none = Ceiling("none", sold_out, np.ones(10), 0.0, priority=1)
    task = Task(np.linspace(9, 1, 20), cases.log_weights(10), [none, Floor("some", sold_out, np.ones(10), 6.0)])
    assert sold_out[relax(task, budget()).outcome.ranking].sum() == 2


def test_a_spacing_counts_only_the_ranks_that_weigh():
    sites = "aaaaaaaabb"
    task = spaced(sites, 2)
    task.requirements[0].cap.weights[:4] = 0
    assert relaxed_sites(sites, task) == "aaaaaababa"


@pytest.mark.parametrize(("floors", "alpha", "k", "least"), [(10, 0.09, 20, 0.027), (30, 0.03, 60, 0.044)])
def test_many_floors_past_their_limit_get_the_closest_list_and_a_conflict_at_once(floors, alpha, k, least):
    task, spent = cases.disjoint_floors([alpha] * floors, k), budget()
    ranking = relax(task, spent).outcome.ranking
    assert max(shortfalls(each, ranking[None]).max() for each in task.requirements) < least + 0.01
    assert len(conflict(task, spent)) >= floors - 1
    assert spent.effort_spent < 5


def test_more_sellers_of_one_item_than_ranks_that_are_enough_for_them_are_settled_at_once():
    task, spent = sellers([100, *[1] * 15, *[4] * 5], 0.02, k=48), budget()  # the first 14 ranks hold over 2% each
    assert solve_problem(task.problem(), spent).outcome.status is Status.INFEASIBLE
    assert spent.effort_spent < 1
    assert np.count_nonzero(levels(task.requirements, relax(task, spent).outcome.ranking[None])) == 1


@pytest.mark.parametrize("seed", range(8))
def test_under_steep_weights_the_worst_shortfall_is_near_that_of_a_planted_list(seed):
    rng, weights = np.random.default_rng(seed), 0.5 ** np.arange(19)
    planted, floors = rng.permutation(56)[:19], []
    for members in [split == group for split in rng.integers(4, size=(2, 56)) for group in range(4)]:
        if required := 1.02 * weights @ members[planted]:
            floors.append(Floor(f"f{len(floors)}", members, weights, required))
    ranking = relax(Task(rng.random(56), weights, floors), budget()).outcome.ranking
    assert max(shortfalls(floor, ranking[None]).max() for floor in floors) < 0.03


def test_a_conflict_of_two_is_found_among_hundreds():
    task = sellers([50, 30, 30], 0.6)
    harmless = [Ceiling(f"c{item}", np.arange(110) == item % 110, np.ones(20), 1.0) for item in range(200)]
    first, second = task.requirements
    assert conflict(task.only([*harmless[:70], first, *harmless[70:], second]), budget()) == ["s1", "s2"]


def test_a_spacing_is_left_out_only_if_another_implies_it():
    dropped = 0
    for seed in range(150):
        rng, task = np.random.default_rng(seed), cases.random_task(seed, ("spacing",), 6, most_requirements=1)
        cap, lists = task.requirements[0].cap, every_list(task)
        caps = [
            replace(
                cap,
                window=int(rng.integers(2, 6)),
                limits=rng.choice([1.0, 1.0, 2.0], len(cap.limits)),
                weights=1.0 * (rng.random(len(cap.weights)) < 0.95),
                earlier=cap.earlier[rng.integers(3) :],
            )
            for _ in range(3)
        ]
        problem = task.only([GroupCap("spacing", each) for each in caps]).problem()
        assert (cases.valid(problem, lists) == cases.valid(replace(problem, caps=caps), lists)).all()
        dropped += len(problem.caps) < len(caps)
    assert dropped > 20


def test_running_out_of_time_is_reported():
    outcome = relax(sellers([50, 1, 1, 30], 0.2), Budget(Deadline(0))).outcome
    assert outcome.stopped_by == "clock"


def test_a_model_for_cp_sat_is_not_prepared_past_the_deadline():
    assert reduce(sellers([50, 30], 0.2).problem(), None, 10**6, Deadline(0)) is None


def test_a_list_that_ran_out_of_time_still_serves_every_floor():
    task = cases.disjoint_floors([0.1] * 10, k=20)
    ranking = relax(task, Budget(Deadline(0))).outcome.ranking
    assert levels(task.requirements, ranking[None]).max() < 0.4 * MISSED
