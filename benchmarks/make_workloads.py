"""Write seeded /rerank workloads, one gzipped file of requests for each family.

Scores come from a rank-30 factorisation of MovieLens 1M. Genres and decades are the films' own; "head" is the most
rated 30%; providers and brands are drawn at random with a long tail. `--data` holds ml-1m/movies.dat and
ml-1m/ratings.csv.gz (user,item,rating), from https://grouplens.org/datasets/movielens/1m/.
benchmarks/shop_pages.py adds the feeds and shop pages, and names their data.
"""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from benchmarks import shop_pages
from benchmarks.common import parser
from benchmarks.shop_pages import cap, floors, long_tailed, spacing

SIDES = ["head", "tail"]
DECADES = ["1950s", "1960s", "1970s", "1980s", "1990s"]
GENRES = ["Comedy", "Action", "Romance", "Thriller", "Sci-Fi", "Children's", "Horror", "Drama", "Crime", "Musical"]
PROVIDERS = [f"p{number}" for number in range(10)]
GRID = [1, 0.7, 0.5, 0.4, 0.6, 0.45, 0.35, 0.25, 0.3, 0.25, 0.2, 0.15]


class Films:
    def __init__(self, data: Path, rng: np.random.Generator) -> None:
        self.rng = rng
        users, films, ratings = np.loadtxt(data / "ml-1m/ratings.csv.gz", int, delimiter=",", skiprows=1).T
        self.ids, films, counts = np.unique(films, return_inverse=True, return_counts=True)
        _, users = np.unique(users, return_inverse=True)
        self.bias = ratings.mean() + np.bincount(films, ratings - ratings.mean()) / (counts + 10)
        self.rated = csr_array((ratings - self.bias[films], (users, films)))
        left, values, self.factors = svds(self.rated, 30, rng=rng)
        self.tastes = 3 * left * values  # the zeros of unrated films shrink every taste

        lines = (data / "ml-1m/movies.dat").read_text("latin-1").splitlines()
        about = {int(id): (title, genres) for id, title, genres in (line.split("::") for line in lines)}
        self.labels = {
            "side": [["head" if popular else "tail"] for popular in counts > np.quantile(counts, 0.7)],
            "decade": [[f"{min(max(int(about[id][0][-5:-2]), 195), 199)}0s"] for id in self.ids],
            "genre": [about[id][1].split("|") for id in self.ids],
            "provider": [[f"p{number}"] for number in long_tailed(rng, 10, len(self.ids))],
        }
        self.brands = long_tailed(rng, 300, len(self.ids))

    def candidates(self, labelling: str, size: int, attributes: bool) -> list[dict]:
        """A random user's best unseen films, and the best few of every group, as a first stage would bring."""
        user = self.rng.integers(len(self.tastes))
        scores = self.bias + self.tastes[user] @ self.factors
        order = np.argsort(-scores)
        order = order[~np.isin(order, self.rated[[user]].indices)].tolist()
        labels = self.labels[labelling]
        by_group: dict[str, list[int]] = {}
        for film in order:
            for label in labels[film]:
                by_group.setdefault(label, []).append(film)
        few = size // (4 * len(by_group))
        chosen = list(dict.fromkeys([film for films in by_group.values() for film in films[:few]] + order))[:size]
        return [
            {"id": f"m{self.ids[film]}", "score": round(scores[film], 6), "groups": labels[film]}
            | (
                {"attributes": {"brand": f"b{self.brands[film]}", "genre": self.labels["genre"][film]}}
                if attributes
                else {}
            )
            for film in self.rng.permutation(chosen)
        ]


def ratio(protected, others, alpha):
    return {"type": "RE", "protected": protected, "non_protected": others, "alpha": alpha}


def families(films: Films) -> dict:
    """Each family's name, and a function that draws one request."""

    def pick(*choices):
        return choices[films.rng.integers(len(choices))]

    def request(k, labelling, *constraints, size=500, attributes=False, rescore=None, **fields):
        candidates = films.candidates(labelling, size, attributes)
        if rescore:
            candidates = [each | {"score": rescore(each["score"])} for each in candidates]
        return {"k": k, "candidates": candidates, "constraints": list(constraints), **fields}

    def either():
        return pick(floors(SIDES, pick(0.3, 0.4)), ratio(["tail"], ["head"], pick(0.6, 0.9)))

    def brand_cap(most):
        return cap("brand", most)

    def drawn_genres():
        """Any five genres at any shares, so that no tuning can have seen them."""
        genres = sorted({genre for labels in films.labels["genre"] for genre in labels})
        chosen = films.rng.permutation(genres)[:5].tolist()
        return request(20, "genre", *(floors([genre], pick(0.1, 0.15, 0.2, 0.25)) for genre in chosen))

    def page():
        drama = {"type": "max_exposure", "groups": ["genre=Drama"], "alpha": pick(0.3, 0.4)}
        early_tail = {"type": "count", "groups": ["tail"], "min": 1, "top": 4}
        rules = floors(["tail"], 0.25), brand_cap(2), spacing("brand", 4), drama, early_tail
        body = request(12, "side", *rules, size=200, attributes=True)
        body["constraints"].append({"type": "pin", "id": body["candidates"][0]["id"], "rank": pick(2, 3, 5)})
        return body

    contracts = floors(["p9"], 0.15), floors(["p7"], 0.1), floors(["p4", "p5"], 0.08), ratio(["p1", "p2"], ["p0"], 0.5)
    mixed = floors(DECADES[:3], 0.2), ratio(["1980s"], ["1990s"], 0.5)
    scales = (lambda s: s * 1e7), (lambda s: s + 1e6), (lambda s: s - 9), (lambda s: s * 1e-12), (lambda s: 20.0**s)
    ties = (lambda s: round(s, 1)), (lambda s: round(2 * s) / 2)
    biases = "reciprocal", "uniform", {"geometric": 0.85}, GRID
    brand_share = {"type": "max_exposure", "by": "brand", "alpha": 0.15}
    decade_shares = {"type": "max_exposure", "groups": DECADES, "alpha": 0.25}
    decade_counts = {"type": "count", "groups": DECADES, "min": 1, "max": 3, "top": 10}
    ruled = {"size": 300, "attributes": True}
    return {
        "paper-me": lambda: request(20, "side", floors(SIDES, pick(0.2, 0.4))),
        "paper-re": lambda: request(20, "side", ratio(["tail"], ["head"], pick(0.3, 0.9))),
        "paper-catalogue": lambda: request(20, "side", either(), size=4000),
        "odd-scales": lambda: request(pick(10, 20), "side", either(), rescore=pick(*scales)),
        "odd-ties": lambda: request(
            20, *pick(("side", either()), ("decade", floors(DECADES, 0.15))), rescore=pick(*ties)
        ),
        "odd-weights": lambda: request(12, "decade", *mixed, position_bias=pick(*biases)),
        "mid-contracts": lambda: request(20, "provider", *contracts),
        "mid-decades": lambda: request(20, "decade", floors(DECADES, 0.15)),
        "mid-genres": lambda: request(20, "genre", floors(GENRES[:5], 0.2)),
        "mid-ceilings": lambda: request(20, "decade", decade_shares),
        "mid-ratios": lambda: request(pick(15, 25), "decade", ratio(DECADES[:2], DECADES[3:], pick(0.7, 0.9))),
        "long-50": lambda: request(50, "side", either()),
        "long-100": lambda: request(100, "side", either()),
        "long-300": lambda: request(300, "side", either(), size=2000),
        "hard-decades-50": lambda: request(50, "decade", floors(DECADES, 0.15)),
        "hard-genres": lambda: request(20, "genre", floors(GENRES, 0.15)),
        "hard-providers": lambda: request(20, "provider", floors(PROVIDERS, 0.07)),
        "hard-tight": lambda: request(pick(20, 30), "decade", floors(DECADES, pick(0.19, 0.195))),
        "rules-caps": lambda: request(20, "side", floors(["tail"], 0.3), brand_cap(2), size=200, attributes=True),
        "rules-page": page,
        "rules-shares": lambda: request(20, "side", either(), brand_share, **ruled),
        "rules-genres": lambda: request(15, "side", either(), spacing("genre", 4, 2), brand_cap(1), **ruled),
        "rules-counts": lambda: request(24, "decade", decade_counts, floors(DECADES[:2], 0.2), brand_cap(3), **ruled),
        "rules-feed": lambda: request(50, "side", either(), brand_cap(3), spacing("brand", 5), **ruled),
        "drawn-genres": drawn_genres,
    }


def main() -> None:
    arguments = parser(__doc__, "data", "workloads")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--lists", type=int, default=20, help="requests in each file")
    args = arguments.parse_args()
    args.workloads.mkdir(parents=True, exist_ok=True)
    films, grocer = (source(args.data, np.random.default_rng(args.seed)) for source in (Films, shop_pages.Grocer))
    for name, draw in (families(films) | shop_pages.families(grocer)).items():
        with gzip.open(args.workloads / f"{name}.jsonl.gz", "wt", encoding="utf-8") as file:
            file.writelines(json.dumps({"request": draw()}) + "\n" for _ in range(args.lists))


if __name__ == "__main__":
    main()
