"""The recommendation data sets, split into what a model learns from and what it is judged on."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairslate.offline.evaluate.measures import Relevance

CORE = 5
SEED = 1


@dataclass(frozen=True)
class Split:
    """`train` and `seen` have `user_id` and `item_id`, and `rating` unless the feedback is implicit."""

    train: pd.DataFrame
    seen: pd.DataFrame  # training and validation: never recommended
    validation: Relevance
    test: Relevance

    @property
    def implicit(self) -> bool:
        return "rating" not in self.train

    def head_and_tail(self, items: np.ndarray, rho: int) -> list[np.ndarray]:
        """Places in `items`: the rho percent with the most interactions in training, and the rest."""
        by_popularity = np.argsort(-self.train["item_id"].value_counts()[items].to_numpy(), kind="stable")
        return [np.sort(part) for part in np.split(by_popularity, [len(items) * rho // 100])]


def ml_1m(data: Path) -> Split:
    ratings = _core(pd.read_csv(data / "ml-1m/ratings.csv.gz", header=0, names=["user_id", "item_id", "rating"]))
    shuffled = np.random.default_rng(SEED).permutation(len(ratings))  # this copy has no timestamps
    return _split(ratings, (shuffled + 1) / len(ratings))


def ml_latest_small(data: Path) -> Split:
    ratings = _timed_ratings(data)
    return _split(ratings, ratings["timestamp"].rank(method="first", pct=True))


def ml_latest_small_by_user(data: Path) -> Split:
    """One cut in time leaves few users with ratings on both sides of it; this cuts each user's own history."""
    ratings = _timed_ratings(data)
    return _split(ratings, ratings.groupby("user_id")["timestamp"].rank(method="first", pct=True))


def amazon_beauty(data: Path) -> Split:
    with gzip.open(data / "amazon-beauty/histories.txt.gz", "rt") as lines:
        histories = [[int(word) for word in line.split()] for line in lines]
    events = pd.DataFrame(
        [(user, item) for user, *items in histories for item in items], columns=["user_id", "item_id"]
    )
    last = ~events["user_id"].duplicated(keep="last")
    return Split(events[~last], events[~last], {}, _relevance(events[last]))


DATA_SETS = {
    "ml-1m": ml_1m,
    "ml-latest-small": ml_latest_small,
    "ml-latest-small-by-user": ml_latest_small_by_user,
    "amazon-beauty": amazon_beauty,
}


def _timed_ratings(data: Path) -> pd.DataFrame:
    names = ["user_id", "item_id", "rating", "timestamp"]
    return _core(pd.read_csv(data / "ml-latest-small/ratings.csv.gz", header=0, names=names))


def _core(ratings: pd.DataFrame) -> pd.DataFrame:
    """Drop users and items until each that is left has CORE ratings."""
    while True:
        by_user, by_item = (ratings.groupby(side)[side].transform("size") for side in ("user_id", "item_id"))
        enough = (by_user >= CORE) & (by_item >= CORE)
        if enough.all():
            return ratings
        ratings = ratings[enough]


def _split(ratings: pd.DataFrame, place: np.ndarray | pd.Series) -> Split:
    """80/10/10 by each rating's place in (0, 1]. A later rating is relevant above the user's training mean."""
    train = ratings[place <= 0.8]
    means = ratings["user_id"].map(train.groupby("user_id")["rating"].mean())  # NaN leaves out users with no history
    liked = (ratings["rating"] > means) & (place > 0.8)
    validation, test = ratings[liked & (place <= 0.9)], ratings[liked & (place > 0.9)]
    return Split(train, ratings[place <= 0.9], _relevance(validation), _relevance(test))


def _relevance(events: pd.DataFrame) -> Relevance:
    return {str(user): dict.fromkeys(map(str, items), 1) for user, items in events.groupby("user_id")["item_id"]}
