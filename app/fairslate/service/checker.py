"""Judges a list by the rules as they were sent. It shares nothing with the compiler or the engines."""

from bisect import bisect_left
from collections.abc import Iterator
from math import fsum
from typing import assert_never

import numpy as np

from fairslate.domain.errors import FairslateError, quoted
from fairslate.domain.rules import (
    SLACK,
    Constraint,
    Count,
    Exclude,
    GroupRule,
    MaximumExposure,
    MinimumExposure,
    Pin,
    RelativeExposure,
    Rule,
    Spacing,
)
from fairslate.service.tally import Tally
from fairslate.wire.responses import ConstraintReport

Verdicts = Iterator[ConstraintReport]
Ranged = MinimumExposure | RelativeExposure | MaximumExposure | Count | Spacing | Exclude


def check(tally: Tally, *, relaxed: bool = False) -> list[list[ConstraintReport]]:
    """Report on an engine's list, rule by rule, and stop it if it breaks a rule that it must keep."""
    plan, places = tally.plan, tally.place_list
    available = len(plan.ids) if plan.eligible is None else int(np.count_nonzero(plan.eligible))
    full = min(plan.k, available)
    if len(set(places)) != len(places) or (places and min(places) < 0):
        raise _withheld("distinct candidates")
    if len(places) > full or (len(places) < full and not plan.options.allow_short):
        raise _withheld("k")
    if plan.shown and _shown_again(tally):
        raise _withheld("shown")
    verdicts = [list(_verdicts(rule, tally)) for rule in plan.rules]
    for rule, reports in zip(plan.rules, verdicts, strict=True):
        for report in reports if not relaxed or rule.hard or rule.type == "exclude" else ():
            if is_missed(report):
                raise _withheld(report["name"])
    return verdicts


def judge(tally: Tally) -> list[ConstraintReport]:
    """Report on any list."""
    reports = [report for rule in tally.plan.rules for report in _verdicts(rule, tally)]
    if again := _shown_again(tally):
        reports.append(
            {"name": "shown", "type": "shown", "required": 0, "achieved": again, "satisfied": False, "shortfall": 1.0}
        )
    return reports


def judge_loss(tally: Tally, reference: Tally, ideal: Tally) -> ConstraintReport:
    """`max_loss`, against the best list without floors and boosts, as a share of the `ideal` list's utility."""
    scores, most = tally.plan.scores, tally.plan.options.max_loss or 0.0
    terms = (scores[reference.places] - scores[tally.places]) * tally.weights
    lost, utility = max(fsum(terms), 0.0), abs(fsum(scores[ideal.places] * tally.weights))
    holds = lost <= most * utility * (1 + SLACK) + SLACK * fsum(np.abs(terms))
    share = lost / utility if utility else None
    return {"name": "max_loss", "type": "max_loss", "required": most, "achieved": share, "satisfied": holds}


def check_loss(tally: Tally, reference: Tally, ideal: Tally) -> None:
    if not judge_loss(tally, reference, ideal)["satisfied"]:
        raise _withheld("max_loss")


def is_missed(report: ConstraintReport) -> bool:
    return not report["satisfied"] and "skipped" not in report


def _withheld(rule: str) -> FairslateError:
    return FairslateError(f"the engine's list broke the rule {quoted(rule)} and was withheld; please report this bug")


def _verdicts(rule: Constraint, tally: Tally) -> Verdicts:
    if rule.type == "pin":
        return _pin(rule, tally)
    if rule.ranks:
        return _within_ranks(rule, Tally(tally.plan, tally.places, range(rule.ranks[0] - 1, rule.ranks[1])))
    return _by_type(rule, tally)


def _within_ranks(rule: Ranged, tally: Tally) -> Verdicts:
    """A share of ranks that the list does not reach is a share of nothing."""
    first, last = rule.ranks or (1, len(tally.places))
    for report in _by_type(rule, tally):
        report["ranks"] = [first, last]
        if first > len(tally.places) and (rule.type == "ME" or rule.type == "RE") and rule.alpha:
            report.pop("shortfall", None)
            _mark_skipped(report)
        yield report


def _by_type(rule: Ranged, tally: Tally) -> Verdicts:
    match rule.type:
        case "ME":
            return _minimum_exposure(rule, tally)
        case "RE":
            return _relative_exposure(rule, tally)
        case "max_exposure":
            return _maximum_exposure(rule, tally)
        case "count":
            return _count(rule, tally)
        case "spacing":
            return _spacing(rule, tally)
        case "exclude":
            return _exclude(rule, tally)
    assert_never(rule)


def _minimum_exposure(rule: MinimumExposure, tally: Tally) -> Verdicts:
    for group, ranks, present in _floored(rule, tally):
        exposure = tally.exposure(ranks)
        report = _report(rule, group, rule.alpha, tally.share(exposure), group)
        if rule.alpha and not present:
            _mark_absent(report, rule)
        elif exposure < (rule.alpha - SLACK) * tally.total:
            _mark_missed(report, 1 - tally.share(exposure) / rule.alpha)
        yield report


def _relative_exposure(rule: RelativeExposure, tally: Tally) -> Verdicts:
    for protected in rule.protected:
        for other in rule.non_protected:
            own, theirs = tally.exposure(tally.ranks(protected)), tally.exposure(tally.ranks(other, capped=True))
            report = _report(rule, f"{protected}/{other}", rule.alpha, own / theirs if theirs else None, protected)
            report["non_protected"] = other
            if rule.alpha and not own and not tally.plan.size(protected):
                _mark_absent(report, rule)
            elif own < rule.alpha * theirs - SLACK * tally.total:
                _mark_missed(report, 1 - own / (rule.alpha * theirs))
            yield report


def _maximum_exposure(rule: MaximumExposure, tally: Tally) -> Verdicts:
    for subject, groups in _capped(rule, tally):
        exposure, group = max(((tally.exposure(ranks), group) for group, ranks in groups.items()), default=(0.0, None))
        report = _report(rule, subject, rule.alpha, tally.share(exposure), _full_name(rule, group))
        if exposure > (rule.alpha + SLACK) * tally.total:
            _mark_missed(report, 1 - rule.alpha / tally.share(exposure))
        yield report


def _count(rule: Count, tally: Tally) -> Verdicts:
    top = rule.top or len(tally.places)
    if rule.min:
        for group, ranks, present in _floored(rule, tally):
            count = bisect_left(ranks, top)
            if rule.groups and rule.max is not None and (held := bisect_left(tally.ranks(group, True), top)) > rule.max:
                yield _at_most(rule, group, rule.max, held, group)
                continue
            report = _report(rule, group, rule.min, count, group)
            if not present:
                _mark_absent(report, rule)
            elif count < rule.min:
                _mark_missed(report, 1 - count / rule.min)
            yield report
    if not rule.min or (rule.by and rule.max is not None):
        most = len(tally.places) if rule.max is None else rule.max
        for subject, groups in _capped(rule, tally):
            count, fullest = max(((bisect_left(ranks, top), g) for g, ranks in groups.items()), default=(0, None))
            yield _at_most(rule, subject, most, count, _full_name(rule, fullest))


def _spacing(rule: Spacing, tally: Tally) -> Verdicts:
    earlier = _earlier_ranks(rule, tally) if tally.plan.shown and not rule.ranks else {}
    for subject, groups in _capped(rule, tally):
        most, fullest = 0, None
        for group, ranks in groups.items():
            run = earlier[group] + ranks if group in earlier else ranks
            if len(run) > most:
                # The fullest window can be moved to end on one of the group's items. Only this page's are at fault.
                for end in range(len(run) - len(ranks), len(run)):
                    if (count := end + 1 - bisect_left(run, run[end] - rule.window + 1)) > most:
                        most, fullest = count, group
        yield _at_most(rule, subject, rule.max, most, _full_name(rule, fullest) if rule.by else subject)


def _earlier_ranks(rule: Spacing, tally: Tally) -> dict[str, list[int]]:
    """Each group's ranks on the earlier pages, the last of which is -1."""
    before = tally.plan.earlier
    size = len(before.table)
    if rule.by is None:
        return {group: (before.capped(group).nonzero()[0] - size).tolist() for group in rule.groups or ()}
    ranks: dict[str, list[int]] = {}
    for rank, cell in enumerate(before.column(rule.by).cells_at(np.arange(size)), -size):
        for value in cell:
            ranks.setdefault(value, []).append(rank)
    return ranks


def _pin(rule: Pin, tally: Tally) -> Verdicts:
    plan = tally.plan
    rank = tally.ranks_of_ids.get(str(rule.id))
    report = _report(rule, rule.id, rule.rank, None if rank is None else len(plan.shown) + rank + 1)
    if report["achieved"] != rule.rank:
        if not len(plan.shown) < rule.rank <= len(plan.shown) + plan.k:
            _mark_skipped(report)
        elif plan.place_of(rule.id) is None:
            _mark_absent(report, rule)
        else:
            _mark_missed(report, 1.0)
    yield report


def _exclude(rule: Exclude, tally: Tally) -> Verdicts:
    ranks = {rank for group in rule.groups or () for rank in tally.ranks(group, capped=True)}
    ranks.update(rank for item_id in rule.ids or () if (rank := tally.ranks_of_ids.get(str(item_id), -1)) >= 0)
    yield _at_most(rule, None, 0, sum(tally.covered is None or rank in tally.covered for rank in ranks))


def _shown_again(tally: Tally) -> int:
    return sum(tally.ranks_of_ids[item_id] >= 0 for item_id in set(map(str, tally.plan.shown)))


def _floored(rule: GroupRule, tally: Tally) -> Iterator[tuple[str, list[int], bool]]:
    """Each group that a floor covers, its ranks, and whether it has a candidate."""
    plan = tally.plan
    for group in rule.groups or ():
        ranks = tally.ranks(group)
        yield group, ranks, bool(ranks or plan.size(group))
    if rule.by is not None:
        listed, sizes = tally.ranks_by(rule.by), plan.sizes_by(rule.by)
        for value in plan.groups.values(rule.by):
            yield f"{rule.by}={value}", listed.get(value, []), value in listed or value in sizes


def _capped(rule: GroupRule, tally: Tally) -> Iterator[tuple[str, dict[str, list[int]]]]:
    """The subject of each entry of a cap's report, and the ranks of the groups that the entry covers."""
    for group in rule.groups or ():
        yield group, {group: tally.ranks(group, capped=True)}
    if rule.by is not None:
        yield rule.by, tally.ranks_by(rule.by)


def _full_name(rule: GroupRule, group: str | None) -> str | None:
    return f"{rule.by}={group}" if rule.by and group is not None else group


def _at_most(rule: Rule, subject: object, most: int, count: int, group: str | None = None) -> ConstraintReport:
    report = _report(rule, subject, most, count, group)
    if count > most:
        _mark_missed(report, 1 - most / count)
    return report


def _report(
    rule: Rule, subject: object, required: float, achieved: float | None, group: str | None = None
) -> ConstraintReport:
    report: ConstraintReport = {
        "name": rule.name_for(subject),
        "type": rule.type,
        "required": required,
        "achieved": achieved,
        "satisfied": True,
    }
    if group is not None:
        report["group"] = group
    return report


def _mark_missed(report: ConstraintReport, shortfall: float) -> None:
    report["satisfied"], report["shortfall"] = False, shortfall


def _mark_skipped(report: ConstraintReport) -> None:
    report["satisfied"], report["skipped"] = False, True


def _mark_absent(report: ConstraintReport, rule: Rule) -> None:
    if rule.if_absent == "skip":
        _mark_skipped(report)
    else:
        _mark_missed(report, 1.0)
