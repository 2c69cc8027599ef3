"""The contract in plain loops over a request's JSON, and random small requests that mix every rule."""

import math
import random
from datetime import UTC, datetime, timedelta
from itertools import permutations


def instant(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Oracle:
    def __init__(self, request):
        self.request = request
        self.items = {item["id"]: item for item in request["candidates"]}
        self.shown = request.get("shown", [])
        self.rules = request["constraints"]
        self.eligible = [item for item in self.items if not self._withheld(item)]
        self.k = min(request["k"], len(self.eligible))

    def _withheld(self, item):
        for rule in self.rules:
            if rule["type"] == "exclude":
                if "ranks" not in rule and self._excluded(item, rule):
                    return True
            elif rule["type"] == "pin" and rule["id"] == item and rule["rank"] > len(self.shown) + self.request["k"]:
                return True
        return item in self.shown

    def _excluded(self, item, rule):
        return item in rule.get("ids", ()) or any(self.member(item, group) for group in rule.get("groups", ()))

    def values(self, item, attribute):
        value = self.items.get(item, {}).get("attributes", {}).get(attribute, [])
        return value if isinstance(value, list) else [value]

    def member(self, item, group):
        if item is None:  # a rank that the rule does not cover
            return False
        match self.request.get("groups", {}).get(group):
            case {"items": ids}:
                return item in ids
            case {"attribute": attribute, "in": values}:
                return any(value in values for value in self.values(item, attribute))
            case {"score": {"lte": most}}:
                return item in self.items and self.items[item]["score"] <= most
            case {"original_rank": {"gt": rank}}:
                return item in sorted(self.items, key=lambda each: -self.items[each]["score"])[rank:]
            case {"attribute": attribute, "within_days": days}:
                ages = [instant(self.request["time"]) - instant(value) for value in self.values(item, attribute)]
                return any(timedelta() <= age <= timedelta(days) for age in ages)
            case {"attribute": attribute, "gt": str(after)}:
                return any(instant(value) > instant(after) for value in self.values(item, attribute))
            case {"attribute": attribute, "gte": least, "lt": beyond}:
                return any(least <= value < beyond for value in self.values(item, attribute))
            case {"not": other}:
                return not self.member(item, other)
            case {"any": others}:
                return any(self.member(item, other) for other in others)
            case {"all": others}:
                return all(self.member(item, other) for other in others)
        attribute, equals, value = group.partition("=")
        if equals:
            return value in map(str, self.values(item, attribute))
        return group in self.items.get(item, {}).get("groups", ())

    def groups(self, rule):
        if "by" not in rule:
            return rule["groups"]
        return sorted({f"{rule['by']}={value}" for item in self.items for value in self.values(item, rule["by"])})

    def weights(self, k):
        match self.request.get("position_bias", "log"):
            case "log":
                return [1 / math.log2(rank + 2) for rank in range(k)]
            case "reciprocal":
                return [1 / (rank + 1) for rank in range(k)]
            case "uniform":
                return [1.0] * k
            case {"geometric": ratio}:
                return [ratio**rank for rank in range(k)]
            case measured:
                return measured[:k]

    def unconstrained(self, k):
        pins = {r["rank"] - 1 - len(self.shown): r["id"] for r in self.rules if r["type"] == "pin"}
        placed = {rank: item for rank, item in pins.items() if 0 <= rank < k and item in self.eligible}
        ranks = sorted((rank for rank in range(k) if rank not in placed), key=lambda rank: -self.weights(k)[rank])
        best = sorted((i for i in self.eligible if i not in placed.values()), key=lambda i: -self.items[i]["score"])
        placed.update(zip(ranks, best, strict=False))
        return tuple(placed[rank] for rank in range(k))

    def utility(self, ids):
        return math.fsum(w * self.items[item]["score"] for w, item in zip(self.weights(len(ids)), ids, strict=True))

    def boosted(self, ids):
        boosts = self.request.get("boosts", {})
        return self.utility(ids) + math.fsum(amount * self.exposure(ids, group) for group, amount in boosts.items())

    def exposure(self, ids, group):
        return sum(w for w, item in zip(self.weights(len(ids)), ids, strict=True) if self.member(item, group))

    def shortfalls(self, ids, rule):
        """One for each group, pair or pin of the rule; 0 where it holds."""
        first, last = rule.get("ranks", (1, len(ids)))
        total = sum(self.weights(len(ids))[first - 1 : last])
        if "ranks" in rule:
            if first > len(ids) and rule["type"] in ("ME", "RE"):
                return []
            ids = [item if first <= rank <= last else None for rank, item in enumerate(ids, 1)]
        shown = [] if "ranks" in rule else self.shown
        absence = 0.0 if rule.get("if_absent") == "skip" else 1.0

        def floor(group, achieved, required, slack):
            if not any(self.member(item, group) for item in self.eligible):
                return absence
            return (required - achieved) / required if achieved < required - slack else 0.0

        def cap(achieved, limit, slack=0.0):
            return (achieved - limit) / achieved if achieved > limit + slack else 0.0

        def count(group, items):
            return sum(self.member(item, group) for item in items)

        def fullest_window(group):
            listed = [*shown, *ids]
            ends = [end for end in range(len(shown), len(listed)) if self.member(listed[end], group)]
            return max((count(group, listed[max(0, end + 1 - rule["window"]) : end + 1]) for end in ends), default=0)

        alpha, slack = rule.get("alpha"), 1e-9 * total
        match rule["type"]:
            case "ME" if alpha:
                return [floor(g, self.exposure(ids, g), alpha * total, slack) for g in self.groups(rule)]
            case "RE" if alpha:
                pairs = [(one, other) for one in rule["protected"] for other in rule["non_protected"]]
                return [floor(a, self.exposure(ids, a), alpha * self.exposure(ids, b), slack) for a, b in pairs]
            case "max_exposure":
                return [cap(self.exposure(ids, g), alpha * total, slack) for g in self.groups(rule)]
            case "count":
                counts = {g: count(g, ids[: rule.get("top")]) for g in self.groups(rule)}
                floors = [floor(g, counts[g], rule["min"], 0) for g in counts if rule.get("min")]
                return floors + [cap(counts[g], rule["max"]) for g in counts if "max" in rule]
            case "spacing":
                return [cap(fullest_window(g), rule.get("max", 1)) for g in self.groups(rule)]
            case "exclude" if "ranks" in rule:
                return [float(any(self._excluded(item, rule) for item in ids))]
            case "pin" if 0 < (rank := rule["rank"] - len(self.shown)) <= self.request["k"]:
                if rule["id"] not in self.eligible:
                    return [absence]
                return [float(list(ids[rank - 1 : rank]) != [rule["id"]])]
        return []

    def excess(self, ids, rule):
        """What a list holds beyond a cap, in items."""

        def count(group, items):
            return sum(self.member(item, group) for item in items)

        low, high = rule.get("ranks", (1, len(ids)))
        ids = [item if low <= rank <= high else None for rank, item in enumerate(ids, 1)]
        shown = [] if "ranks" in rule else self.shown
        match rule["type"]:
            case "count" if "max" in rule:
                return sum(max(count(g, ids[: rule.get("top")]) - rule["max"], 0) for g in self.groups(rule))
            case "max_exposure" if any(self.weights(len(ids))[low - 1 : high]):
                weights = [weight for weight in self.weights(len(ids))[low - 1 : high] if weight]
                limit, least = rule["alpha"] * sum(weights), 0.9 if len(set(weights)) > 1 else 0
                exposures = [self.exposure(ids, g) for g in self.groups(rule)]
                return (
                    sum(each - limit for each in exposures if each * (1 - least) > limit) * len(weights) / sum(weights)
                )
            case "spacing":
                listed, first, window = [*shown, *ids], len(shown), rule["window"]
                starts = range(max(first - window + 1, 0), first + max(len(ids) - window, 0) + 1)
                return sum(
                    max(count(g, listed[s : s + window]) - max(rule.get("max", 1), count(g, listed[s:first])), 0)
                    for g in self.groups(rule)
                    for s in starts
                )
        return 0

    def holds(self, ids, rules=None):
        return not any(any(self.shortfalls(ids, rule)) for rule in (self.rules if rules is None else rules))

    def valid_lists(self, k, rules=None):
        return [ids for ids in permutations(self.eligible, k) if self.holds(ids, rules)]


def random_request(seed):
    rng = random.Random(seed)
    size, k = rng.randint(3, 6), rng.randint(1, 4)
    score = rng.choice([rng.random, rng.random, lambda: rng.randint(-2, 2), lambda: 1e9 + rng.randint(0, 99)])
    candidates = [{"id": f"i{place}", "score": score(), "attributes": {}} for place in range(size)]
    for place, item in enumerate(candidates):
        item["groups"] = rng.choices("abc", k=rng.choice([0, 1, 1, 1, 2]))
        item["attributes"] = {"year": rng.randint(1, 4), "tags": rng.sample("pqr", rng.randint(0, 2))}
        if not place or rng.random() < 0.85:
            item["attributes"]["brand"] = rng.choice("xyz")
    ids = [item["id"] for item in candidates]
    request = {
        "k": k,
        "candidates": candidates,
        "max_gap": 0,
        "position_bias": rng.choice(
            ["log", "log", "reciprocal", "uniform", {"geometric": 0.7}, [1, *rng.choices([0, 0.5, 1, 2], k=4)]]
        ),
        "groups": {
            "chosen": {"items": [*rng.sample(ids, 2), "elsewhere"]},
            "xy": {"attribute": "brand", "in": ["x", "y"]},
            "old": {"attribute": "year", "gte": 1, "lt": 3},
            "new": {"not": "old"},
            "either": {"any": ["a", "chosen"]},
            "both": {"all": ["xy", "new"]},
        },
    }
    for item in candidates:
        item["attributes"]["listed"] = f"2026-12-{rng.randint(18, 23)}" + rng.choice(["", "T23:00:00-02:00", " 09:30"])
    request["time"] = "2026-12-22T12:00:00+01:00"
    request["groups"] |= {
        "weak": {"score": {"lte": rng.choice(candidates)["score"]}},
        "deep": {"original_rank": {"gt": rng.randint(1, 4)}},
        "later": {"attribute": "listed", "gt": "2026-12-21"},
        "recent": {"attribute": "listed", "within_days": 2},
    }
    if rng.random() < 0.3:
        request["shown"] = rng.sample([*ids, "gone"], rng.randint(0, 2))
    last_rank = k + (3 if "shown" in request else 0)
    pins = zip(rng.sample([*ids, "missing"], 4), rng.sample(range(1, last_rank + 1), last_rank), strict=False)
    names = ["a", "b", "c", "a", "b", "brand=x", "tags=p", "nobody", *request["groups"]]
    rules = (_random_rule(rng, names, ids, pins) for _ in range(rng.randint(1, 4)))
    request["constraints"] = [rule | {"name": f"rule{place}"} for place, rule in enumerate(rules) if rule]
    for rule in request["constraints"]:
        if rule["type"] != "pin" and rng.random() < 0.3:
            first = rng.randint(1, rule.get("top", 4))
            rule["ranks"] = [first, first + rng.randint(0, 2)]
            rule["hard"] |= rule["type"] == "exclude"
    if rng.random() < 0.3:
        request["boosts"] = {name: rng.choice([-2, -0.25, 0.125, 0.5, 64]) for name in rng.sample(names, 3)}
    return request


def _random_rule(rng, names, ids, pins):
    def some():
        return list(dict.fromkeys(rng.choices(names, k=rng.choice([1, 1, 2]))))

    def scope(by_rate):
        return {"by": rng.choice(["brand", "tags"])} if rng.random() < by_rate else {"groups": some()}

    kind = rng.choice(["ME", "ME", "RE", "max_exposure", "count", "count", "spacing", "pin", "exclude"])
    rule = {"type": kind, "priority": rng.choice([0, 0, 1]), "hard": rng.random() < 0.15}
    if rng.random() < 0.4:
        rule["if_absent"] = "skip"
    if kind == "ME":
        return rule | scope(0.2) | {"alpha": rng.choice([0, 0.1, 0.2, 0.25, 0.4, 0.5])}
    if kind == "RE":
        return rule | {"protected": some(), "non_protected": some(), "alpha": rng.choice([0, 0.3, 0.6, 1])}
    if kind == "max_exposure":
        return rule | scope(0.5) | {"alpha": rng.choice([0, 0.3, 0.5, 0.7, 1])}
    if kind == "count":
        bounds = rng.choice([{"min": 1}, {"min": 2}, {"max": 1}, {"max": 1}, {"max": 0}, {"min": 1, "max": 1}])
        return rule | scope(0.4) | bounds | rng.choice([{}, {}, {"top": rng.randint(1, 5)}])
    if kind == "spacing":
        return rule | scope(0.6) | {"window": rng.randint(1, 5)} | rng.choice([{}, {}, {"max": 2}])
    if kind == "pin":
        return next((rule | {"id": item, "rank": rank} for item, rank in pins), None)
    return rule | rng.choice([{"ids": rng.sample(ids, 1)}, {"groups": [rng.choice(names)]}])


def as_columns(request):
    candidates = request["candidates"]
    names = {name for item in candidates for name in item["attributes"]}
    columns = {
        "ids": [item["id"] for item in candidates],
        "scores": [item["score"] for item in candidates],
        "groups": [item["groups"][0] if len(item["groups"]) == 1 else item["groups"] for item in candidates],
        "attributes": {name: [item["attributes"].get(name) for item in candidates] for name in names},
    }
    return request | {"candidates": columns}
