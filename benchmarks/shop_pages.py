"""Pages as shops and feeds ask for them: spacing by two attributes, caps, and floors for many sellers.

The `feed-*` pages are made up. The `shop-*` ones rank a grocer's real products for a real household, from The Complete
Journey (84.51°; the R package completejourney). `--data` holds complete-journey/history.parquet (household, product,
purchases) and products.parquet (id, maker, department, category).
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

BIG_MAKERS = 20  # by purchases; all others are "small"


def spacing(by: str, window: int, most: int = 1) -> dict:
    return {"type": "spacing", "by": by, "window": window, "max": most}


def floors(groups: list[str], alpha: float) -> dict:
    return {"type": "ME", "groups": groups, "alpha": alpha}


def cap(by: str, most: int, **fields) -> dict:
    return {"type": "count", "by": by, "max": most, **fields}


def long_tailed(rng: np.random.Generator, values: int, size: int) -> np.ndarray:
    shares = 1 / np.arange(1, values + 1)
    return rng.choice(values, size, p=shares / shares.sum())


class Grocer:
    def __init__(self, data: Path, rng: np.random.Generator) -> None:
        self.rng, folder = rng, data / "complete-journey"
        self.products = pq.read_table(folder / "products.parquet").to_pylist()
        history = pq.read_table(folder / "history.parquet").to_pydict()
        place = {product["id"]: number for number, product in enumerate(self.products)}
        columns = [place[product] for product in history["product"]]
        _, households = np.unique(history["household"], return_inverse=True)
        bought = csr_array((np.log1p(history["purchases"]), (households, columns)), (households.max() + 1, len(place)))
        left, values, self.factors = svds(bought, 40, rng=rng)
        self.tastes = left * values
        makers = Counter(self.products[column]["maker"] for column in columns)
        self.big = {maker for maker, _ in makers.most_common(BIG_MAKERS)}

    def candidates(self, size: int) -> list[dict]:
        """A random household's best products."""
        scores = self.tastes[self.rng.integers(len(self.tastes))] @ self.factors
        return [
            {
                "id": (product := self.products[number])["id"],
                "score": round(scores[number] / scores.max(), 6),
                "groups": ["big" if product["maker"] in self.big else "small"],
                "attributes": {name: str(product[name]) for name in ("maker", "category", "department")},
            }
            for number in np.argsort(-scores)[:size]
        ]


def families(grocer: Grocer) -> dict:
    """Each family's name, and a function that draws one request."""
    rng = grocer.rng

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def feed(*more):
        """Some categories are liked more than others, so the best items crowd together."""
        size, kinds = pick(100, 200, 500), pick(6, 10, 16)
        categories, brands, tail = long_tailed(rng, kinds, size), long_tailed(rng, 60, size), rng.random(size) < 0.4
        scores = rng.beta(2, 5, size) + 0.1 * rng.normal(size=kinds)[categories] - 0.1 * tail
        candidates = [
            {
                "id": item,
                "score": round(scores[item], 4),
                "groups": ["tail" if tail[item] else "head"],
                "attributes": {"category": f"c{categories[item]}", "brand": f"b{brands[item]}"},
            }
            for item in range(size)
        ]
        rules = [spacing("category", pick(2, 3, 4)), spacing("brand", pick(3, 4, 8)), *pick([], [cap("brand", 4)])]
        return {"k": pick(10, 20, 24, 30, 50), "candidates": candidates, "constraints": [*rules, *more]}

    def shop(k, *rules):
        return {"k": k, "candidates": grocer.candidates(150), "constraints": list(rules)}

    def sellers():
        page = shop(48, spacing("category", 2))
        # Makers are drawn by their items. Too many with a single one would need more top ranks than there are.
        makers = list(dict.fromkeys(item["attributes"]["maker"] for item in rng.permutation(page["candidates"])))
        page["constraints"].append(floors([f"maker={maker}" for maker in makers[:20]], 0.02))
        return page

    maker_share = {"type": "max_exposure", "by": "maker", "alpha": 0.3}
    grid = spacing("category", 3), spacing("department", 4, 3), cap("maker", 4, top=12), maker_share
    return {
        "feed-plain": feed,
        "feed-floor": lambda: feed(floors(["tail"], pick(0.2, 0.3, 0.4))),
        "shop-feed": lambda: shop(
            24, floors(["small"], 0.4), spacing("category", 4), spacing("maker", 3), cap("category", 3)
        ),
        "shop-grid": lambda: shop(48, floors(["small"], 0.3), *grid),
        "shop-sellers": sellers,
    }
