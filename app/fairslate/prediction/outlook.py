"""Whether a first stage will bring the candidates that a floor needs, and how deep it would have to go."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fairslate.catalog.index.arrays import Longs, Mask
from fairslate.domain.rules import SLACK, Constraint
from fairslate.prediction.grouping import Grouping
from fairslate.prediction.kernels import Floats
from fairslate.prediction.layouts import Layouts
from fairslate.prediction.sketch import Ranking
from fairslate.wire.prediction import GroupOutlook


def named_groups(constraints: Sequence[Constraint]) -> list[str]:
    return [name for rule in constraints if rule.is_floor for name in rule.group_names]


def outlook(
    ranking: Ranking, layouts: Layouts, constraints: Sequence[Constraint], k: int, weights: Floats
) -> list[GroupOutlook]:
    """One entry for each group of a floor, with the least depth in `ranking`. `weights` are the final list's."""
    usable = _not_excluded(ranking, layouts, constraints)
    supplies: dict[str | None, Supply] = {}
    entries: list[GroupOutlook] = []
    for rule in constraints:
        if not rule.is_floor:
            continue
        by = rule.attribute
        if by not in supplies:
            grouping = (
                layouts.named(named_groups(constraints), with_rest=False)
                if by is None
                else layouts.by(by, with_rest=False)
            )
            supplies[by] = Supply(ranking, grouping, usable, k)
        supply = supplies[by]
        for name, needed in _needs(rule, supply, weights[rule.covered(len(weights))]):
            group = name if by is None else f"{by}={name}"
            depth = supply.depth_for(name, needed) if needed else 1
            entries.append(
                {
                    "constraint": rule.name_for(group),
                    "group": group,
                    "needed": needed,
                    "expected_count": supply.counts[name],
                    "likely": depth is not None and depth <= k,
                    "depth": depth,
                }
            )
        layouts.limits.enforce("max_predicted_groups", len(entries), "groups in the outlook")
    return entries


def _needs(rule: Constraint, supply: Supply, weights: Floats) -> Iterator[tuple[str, int]]:
    """`weights` are of the ranks that the rule covers."""
    floor = rule.exposure_floor
    if floor is None:
        yield from dict.fromkeys(rule.group_names or supply.counts, rule.least_count if len(weights) else 0).items()
        return
    is_idle = not floor.alpha or not weights.any()  # as in /rerank, it then holds even for an absent group
    if is_idle or not floor.rivals:
        needed = 0 if is_idle else needed_for_share(weights, floor.alpha)
        yield from dict.fromkeys(floor.groups or supply.counts, needed).items()
        return
    rivals = np.array([supply.counts[name] for name in dict.fromkeys(floor.rivals)])
    for name in dict.fromkeys(floor.groups or ()):
        bystanders = supply.total - supply.counts[name] - rivals.sum()
        yield name, needed_for_ratio(weights, floor.alpha, rivals, bystanders)


def _not_excluded(ranking: Ranking, layouts: Layouts, constraints: Sequence[Constraint]) -> Mask:
    exclusions = [withheld for rule in constraints if (withheld := rule.withheld(math.inf))]
    usable = np.ones(len(ranking.rows), np.bool_)
    if ids := [item for _, ids in exclusions for item in ids]:
        usable &= ~np.isin(ranking.rows, layouts.collection.rows_of(ids))
    if names := [name for groups, _ in exclusions for name in groups]:
        usable[layouts.named(names, with_rest=False).pairs(ranking.rows)[0]] = False
    return usable


class Supply:
    """Where each group's documents stand in a ranking. Tied documents are taken to come in any order."""

    def __init__(self, ranking: Ranking, grouping: Grouping, usable: Mask, k: int) -> None:
        tie_starts = np.flatnonzero(np.diff(ranking.scores, prepend=np.inf, append=-np.inf))
        tie_sizes = np.diff(tie_starts)
        self._tie_start, self._tie_size = tie_starts[:-1].repeat(tie_sizes), tie_sizes.repeat(tie_sizes)
        chances = np.clip((k - self._tie_start) / self._tie_size, 0, 1) * usable

        places, groups = grouping.pairs(ranking.rows)
        places, groups = places[usable[places]], groups[usable[places]]
        self.total = float(chances.sum())
        counts = np.bincount(groups, chances[places], len(grouping.names)).astype(np.float64)
        self.counts: dict[str, float] = dict(zip(grouping.names, counts.tolist(), strict=False))
        self._numbers = {name: number for number, name in enumerate(grouping.names)}
        self._stride = len(ranking.rows)
        self._keys = np.sort(groups.astype(np.int64) * self._stride + places)

    def depth_for(self, name: str, needed: int) -> int | None:
        """The least depth at which the group's expected count rounds to `needed`, if the ranking reaches it."""
        origin = self._numbers[name] * self._stride
        first, end = map(int, self._keys.searchsorted((origin, origin + self._stride)))
        if end - first < needed:
            return None
        place = self._keys[first + needed - 1] - origin
        start, size = int(self._tie_start[place]), int(self._tie_size[place])
        tie_first, tie_end = map(int, self._keys.searchsorted((origin + start, origin + start + size)))
        halves_lacking = 2 * (needed - (tie_first - first)) - 1
        return start + math.ceil(halves_lacking * size / (2 * (tie_end - tie_first)))


def needed_for_share(weights: Floats, alpha: float) -> int:
    """The fewest items that can hold `alpha` of the exposure: they take the heaviest ranks."""
    return _first_sufficient(weights, np.array(alpha * weights.sum()))


def needed_for_ratio(weights: Floats, alpha: float, rivals: Floats, bystanders: float) -> int:
    """The fewest protected items that can hold `alpha` times the exposure of each rival group.

    They take the heaviest ranks and `bystanders`, which are in none of these groups, the next. The rivals must fill
    what is left, as evenly as their expected counts allow.
    """
    ranks = len(weights)
    left: Longs = np.maximum(ranks - np.arange(1, ranks + 1) - round(max(bystanders, 0)), 0)
    exposure_left = np.concatenate(([0], np.sort(weights).cumsum()))[left]
    filled = np.minimum.outer(np.arange(ranks + 1), rivals).sum(axis=1)  # when no rival has more than 0, 1, ... items
    fullest = np.minimum(filled.searchsorted(left), left)
    return _first_sufficient(weights, alpha * exposure_left * fullest / np.maximum(left, 1))


def _first_sufficient(weights: Floats, required: Floats) -> int:
    reached = np.sort(weights)[::-1].cumsum()
    return int(np.argmax(reached + SLACK * reached[-1] >= required)) + 1
