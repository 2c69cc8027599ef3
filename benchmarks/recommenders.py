"""LensKit's recommenders, trained on a split, and their scores for every item."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from lenskit.als import BiasedMFScorer, ImplicitMFScorer
from lenskit.data import Dataset, ItemList, RecQuery, from_interactions_df
from lenskit.knn import ItemKNNScorer
from lenskit.training import TrainingOptions

from benchmarks.fair_rankers import K, best
from benchmarks.interactions import SEED, Split
from fairslate.offline.evaluate.measures import accuracy, exposure

MODELS = ("MF", "kNN", "MF-tuned", "MF-defaults")
FACTORS = 30
# MF-tuned picks from these by nDCG on the validation ratings. So does MF, but among the models that, like the
# paper's, leave the least popular tenth of the items almost unexposed before any reranking.
UNEXPOSED = 0.01
REGULARIZATIONS = (0.1, 0.2, 0.3)
DAMPINGS = (5, 50, 500, 5000)
TUNING_USERS = 1000

Scorer = BiasedMFScorer | ImplicitMFScorer | ItemKNNScorer


@dataclass(frozen=True)
class Scores:
    description: str
    items: np.ndarray  # the ids of the items in training
    matrix: np.ndarray  # test users by items; -inf where the user has seen the item

    @classmethod
    def of(cls, split: Split, model: str, cache: Path | None) -> Scores:
        if cache and cache.exists():
            with np.load(cache) as saved:
                return cls(str(saved["description"]), saved["items"], saved["matrix"])
        data = from_interactions_df(split.train)
        description, scorer = _train(model, split, data)
        scores = cls(description, data.items.ids(), _score(scorer, data, split.test, split.seen))
        if cache:
            cache.parent.mkdir(parents=True, exist_ok=True)
            np.savez(cache, **vars(scores))
        return scores


def _train(model: str, split: Split, data: Dataset) -> tuple[str, Scorer]:
    def trained(scorer: Scorer) -> Scorer:
        scorer.train(data, TrainingOptions(rng=SEED))
        return scorer

    if model == "kNN":
        return "item kNN", trained(ItemKNNScorer(feedback="implicit" if split.implicit else "explicit"))
    shared = {"embedding_size": FACTORS, "user_embeddings": "prefer"}
    if split.implicit:  # biased MF fits ratings, and would learn nothing from a column of ones
        return "implicit MF", trained(ImplicitMFScorer(**shared))
    if model == "MF-defaults":
        return "biased MF at LensKit's defaults", trained(BiasedMFScorer(**shared))
    grid = {
        f"biased MF (regularization {regularization}, damping {damping})": trained(
            BiasedMFScorer(**shared, regularization=regularization, damping=damping)
        )
        for regularization, damping in product(REGULARIZATIONS, DAMPINGS)
    }

    def merit(description: str) -> tuple[bool, float]:
        ndcg, tail_exposure = _validate(grid[description], split, data)
        return model == "MF" and tail_exposure < UNEXPOSED, ndcg

    chosen = max(grid, key=merit)
    return chosen, grid[chosen]


def _validate(scorer: Scorer, split: Split, data: Dataset) -> tuple[float, float]:
    """nDCG on the validation ratings, and the exposure of the least popular tenth."""
    users = np.random.default_rng(SEED).permutation(list(split.validation))[:TUNING_USERS].tolist()
    ids = data.items.ids().astype(str)
    rows = _score(scorer, data, users, split.train)
    rankings = {user: ids[best(row, K)].tolist() for user, row in zip(users, rows, strict=True)}
    _, tail = split.head_and_tail(data.items.ids(), 90)
    return accuracy(rankings, split.validation, K)["nDCG"].mean(), exposure(rankings, set(ids[tail]))[0].mean()


def _score(scorer: Scorer, data: Dataset, users: Iterable[str], seen: pd.DataFrame) -> np.ndarray:
    user_ids = pd.Index(map(int, users))
    everything = ItemList.from_vocabulary(data.items)
    matrix = np.empty((len(user_ids), len(everything)), np.float32)
    for row, user in zip(matrix, user_ids, strict=True):
        scored = scorer(RecQuery(user_id=user, history_items=data.user_row(user)), everything)
        row[:] = np.nan_to_num(scored.scores())  # kNN gives no score to an item with no neighbour in the history
    rows, columns = user_ids.get_indexer(seen["user_id"]), data.items.index.get_indexer(seen["item_id"])
    known = (rows >= 0) & (columns >= 0)
    matrix[rows[known], columns[known]] = -np.inf
    return matrix
