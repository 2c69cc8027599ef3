"""The spec's examples by title. Each works as it stands; the items are made up."""

from typing import Any

REPORT_BY = "region"
NAME = "example"

_SONGS = [
    {"id": "hit-1", "score": 0.95, "groups": ["head"]},
    {"id": "hit-2", "score": 0.9, "groups": ["head"]},
    {"id": "hit-3", "score": 0.85, "groups": ["head"]},
    {"id": "hit-4", "score": 0.8, "groups": ["head"]},
    {"id": "gem-1", "score": 0.7, "groups": ["tail"]},
    {"id": "gem-2", "score": 0.6, "groups": ["tail"]},
]
_TAIL_FLOOR = {"type": "ME", "groups": ["tail"], "alpha": 0.3}
_SHOES = {
    "ids": [101, 102, 103, 104, 105, 106, 107],
    "scores": [9.1, 8.8, 8.6, 8.1, 7.4, 7.0, 5.2],
    "attributes": {"brand": ["Aster", "Aster", "Aster", "Birch", "Birch", "Cove", "Dune"]},
}
_ARTICLES = [
    {"id": number, "text": text, "attributes": {"region": region, "views": views}}
    for number, (text, region, views) in enumerate(
        [
            ("A baroque palace that now holds a museum of painting", "Europe", 9200),
            ("Baroque churches and their architecture along the Danube", "Europe", 4100),
            ("The railway museum and its steam engines", "Europe", 800),
            ("Wooden temple architecture in the mountains", "Asia", 5300),
            ("A museum of silk and weaving", "Asia", 600),
            ("Mud brick architecture of the Sahel", "Africa", 450),
            ("Coffee farming in the highlands", "Africa", 300),
        ],
        start=1,
    )
]
_QUERY = {"query": "baroque architecture museum", "by": "region", "k": 4}
_UNDER_POLICY = {"policy": NAME, "candidates": {"ids": [1, 4, 2, 3, 5, 6], "scores": [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]}}

FLOORS = {"k": 4, "constraints": [_TAIL_FLOOR], "candidates": _SONGS}

Examples = dict[str, dict[str, Any]]

RERANK: Examples = {
    "A floor for the long tail": FLOORS,
    "Exposure relative to another group": {
        "k": 4,
        "constraints": [{"type": "RE", "protected": ["tail"], "non_protected": ["head"], "alpha": 0.7}],
        "candidates": _SONGS,
    },
    "A page with a cap, spacing and a pin, in columns": {
        "k": 5,
        "constraints": [
            {"type": "count", "by": "brand", "max": 2},
            {"type": "spacing", "by": "brand", "window": 2},
            {"type": "pin", "id": 107, "rank": 3},
        ],
        "candidates": _SHOES,
    },
    "A floor that cannot hold, relaxed": {
        **FLOORS,
        "constraints": [{**_TAIL_FLOOR, "alpha": 0.9}],
        "on_infeasible": "relax",
    },
    "Solved by CP-SAT": {**FLOORS, "solver": "cp-sat"},
    "Groups that the request defines": {
        "k": 4,
        "groups": {
            "small": {"attribute": "brand", "in": ["Cove", "Dune"]},
            "promoted": {"items": [105]},
            "weak": {"score": {"lt": 6}},
            "favoured": {"any": ["small", "promoted"]},
        },
        "constraints": [{"type": "ME", "groups": ["favoured"], "alpha": 0.3}, {"type": "exclude", "groups": ["weak"]}],
        "position_bias": {"geometric": 0.8},
        "candidates": _SHOES,
    },
    "Ids and scores under the stored policy and collection": _UNDER_POLICY,
}
BATCH: Examples = {
    "Two lists under one floor": {
        "defaults": {"k": 3, "constraints": [_TAIL_FLOOR]},
        "requests": [{"candidates": _SONGS}, {"candidates": _SONGS[2:]}],
    }
}
AUDIT: Examples = {"A list that misses its floor": FLOORS}
FRONTIER: Examples = {"The price of a floor": {**FLOORS, "alphas": [0, 0.2, 0.4, 0.6, 0.8]}}
PREDICT: Examples = {
    "GEP by region": {**_QUERY, "documents": _ARTICLES},
    "Will retrieval feed a floor?": {
        **_QUERY,
        "predictor": "sketch",
        "constraints": [{"type": "ME", "groups": ["region=Africa"], "alpha": 0.2}],
        "final_k": 3,
        "documents": _ARTICLES,
    },
    "A weighted query under the stored policy and collection": {
        "query": {"museum": 1, "architecture": 0.5},
        "policy": NAME,
        "predictor": "sketch",
        "groups": {"Europe": {"attribute": "region", "in": ["Europe"]}, "read": {"attribute": "views", "gte": 1000}},
    },
}
COLLECTION: Examples = {
    "Articles, with a head and a tail": {
        "language": "english",
        "groups": {"head": {"attribute": "views", "top_fraction": 0.3}, "tail": {"not": "head"}},
        "items": _ARTICLES,
    }
}
UPSERT: Examples = {
    "One more article": {"items": [{"id": 8, "text": "A museum of glass", "attributes": {"region": "Asia"}}]}
}
DELETION: Examples = {"That article": {"ids": [8]}}
POLICY: Examples = {
    "Floors for the stored collection's tail, and for a group of its own": {
        "k": 4,
        "collection": NAME,
        "groups": {"overseas": {"attribute": "region", "in": ["Asia", "Africa"]}},
        "constraints": [{**_TAIL_FLOOR, "alpha": 0.5}, {"type": "count", "groups": ["overseas"], "min": 2}],
        "on_infeasible": "relax",
        "report_by": [REPORT_BY],
    }
}
CONTRACT: Examples = {
    "3% of each month's exposure": {
        "type": "ME",
        "groups": ["region=Asia"],
        "alpha": 0.03,
        "policies": [NAME],
        "every": "month",
        "time_zone": "Europe/Paris",
    },
    "50 impressions a day for each item of the tail": {
        "type": "count",
        "groups": ["tail"],
        "each": "id",
        "min": 50,
        "policies": [NAME],
        "every": "day",
    },
}


def parameter(value: str) -> dict[str, Any]:
    return {"openapi_examples": {value: {"value": value}}}
