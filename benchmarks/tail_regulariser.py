"""MF-T: matrix factorisation with the regulariser of Abdollahpouri, Burke and Mobasher (RecSys 2017).

D marks the pairs of items that are both in the head or both in the tail, and L is its Laplacian. The loss gains
lambda * tr(Q' L Q), where Q holds the items' factors. That trace is the sum, over the items of each set of n, of
n * |q - the set's mean|^2, so alternating least squares needs no matrix of pairs. This needs pandas, but not LensKit.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.common import parser, print_table
from benchmarks.fair_rankers import K, best
from benchmarks.interactions import SEED, ml_1m
from fairslate.offline.evaluate.measures import accuracy, exposure

FACTORS = 30
ROUNDS = 10
MODELS = {"MF": (0.3, 50), "MF-defaults": (0.1, 5)}  # the regularization and damping of the exposure paper's benchmark
STRENGTHS = (0, 0.001, 0.1)
PAPER = {30: "1.7499, 0.0832", 90: "0.0001, 0.0875"}


def factorise(
    ratings: sparse.csr_array, in_tail: np.ndarray, strength: float, ridge: float, damping: float
) -> np.ndarray:
    """Every user's score for every item. As in LensKit, `ridge` counts once a rating, and `damping` is for biases."""
    centred = ratings.astype(np.float32)
    centred.data -= centred.data.mean()
    by_item = centred.T.tocsr()
    items = np.random.default_rng(SEED).normal(0, 0.1, (len(in_tail), FACTORS + 1)).astype(np.float32)
    items[:, 0] = 0  # the bias
    pull = strength * np.where(in_tail, in_tail.sum(), (~in_tail).sum())[:, None] * (np.arange(FACTORS + 1) > 0)
    for _ in range(ROUNDS):
        users = _solved(centred, items, ridge, damping, np.zeros((ratings.shape[0], 1)), 0.0)
        means = np.where(in_tail[:, None], items[in_tail].mean(axis=0), items[~in_tail].mean(axis=0))
        items = _solved(by_item, users, ridge, damping, pull, means)
    return users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T


def _solved(
    ratings: sparse.csr_array,
    others: np.ndarray,
    ridge: float,
    damping: float,
    pull: np.ndarray,
    toward: np.ndarray | float,
) -> np.ndarray:
    """The bias and factors of each row, given those of the columns."""
    left = ratings.copy()
    left.data -= others[left.indices, 0]
    inputs = np.column_stack([np.ones(len(others), np.float32), others[:, 1:]])
    rated = sparse.csr_array((np.ones_like(left.data), left.indices, left.indptr), left.shape)
    size = inputs.shape[1]
    grams = (rated @ np.einsum("ia,ib->iab", inputs, inputs).reshape(len(inputs), -1)).reshape(-1, size, size)
    penalties = np.where(np.arange(size), ridge * np.diff(left.indptr)[:, None], damping) + pull
    grams[:, np.arange(size), np.arange(size)] += penalties
    return np.linalg.solve(grams, (left @ inputs + pull * toward)[..., None])[..., 0].astype(np.float32)


def main() -> None:
    split = ml_1m(parser(__doc__, "data").parse_args().data)
    (rows, users), (columns, items) = (pd.factorize(split.train[side], sort=True) for side in ("user_id", "item_id"))
    ratings, ids = sparse.csr_array((split.train["rating"], (rows, columns))), items.to_numpy().astype(str)
    seen = np.array([users.get_indexer(split.seen["user_id"]), items.get_indexer(split.seen["item_id"])])
    tested = users.get_indexer(list(map(int, split.test)))

    def measured(rho: int, strength: float, ridge: float, damping: float) -> str:
        _, tail = split.head_and_tail(items.to_numpy(), rho)
        scores = factorise(ratings, np.isin(np.arange(len(ids)), tail), strength, ridge, damping)
        scores[*seen[:, (seen >= 0).all(axis=0)]] = -np.inf
        rankings = {user: ids[best(scores[row], K)].tolist() for user, row in zip(split.test, tested, strict=True)}
        got, ndcg = exposure(rankings, set(ids[tail]))[0], accuracy(rankings, split.test, K)["nDCG"]
        return f"{got.mean():.4f}, {ndcg.mean():.4f}"

    print_table(
        "MF-T on ml-1m: the tail's exposure, and nDCG",
        ["Settings, rho", *(f"lambda = {strength}" for strength in STRENGTHS), "Paper"],
        (
            [f"`{model}`, {rho}%", *(measured(rho, strength, *MODELS[model]) for strength in STRENGTHS), PAPER[rho]]
            for model, rho in product(MODELS, PAPER)
        ),
    )


if __name__ == "__main__":
    main()
