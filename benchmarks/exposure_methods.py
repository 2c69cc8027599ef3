"""The exposure paper's four settings, and each way of making a user's list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from lenskit.data import DatasetBuilder, ItemList
from lenskit.reranking import FAIRReranker

import fairslate
from benchmarks.fair_rankers import WEIGHTS, K, best, det_const_sort

TOTAL = float(WEIGHTS.sum())
SLACK = 1e-9 * TOTAL


class Setting(NamedTuple):
    kind: str
    alpha: float

    def __str__(self) -> str:
        return f"{self.kind} {self.alpha}"

    @property
    def constraint(self) -> dict[str, Any]:
        if self.kind == "ME":
            return {"type": "ME", "groups": ["head", "tail"], "alpha": self.alpha}
        return {"type": "RE", "protected": ["tail"], "non_protected": ["head"], "alpha": self.alpha}

    @property
    def tail_share(self) -> float:
        """The least share of exposure that the tail must get."""
        return self.alpha if self.kind == "ME" else self.alpha / (1 + self.alpha)

    def missed(self, tail_exposure: np.ndarray) -> np.ndarray:
        """Judged from the finished lists, the same way for every method."""
        head_exposure = TOTAL - tail_exposure
        if self.kind == "ME":
            return np.minimum(tail_exposure, head_exposure) < self.alpha * TOTAL - SLACK
        return tail_exposure < self.alpha * head_exposure - SLACK


SETTINGS = (Setting("ME", 0.2), Setting("ME", 0.4), Setting("RE", 0.3), Setting("RE", 0.9))


@dataclass(frozen=True)
class Shortlist:
    """A user's best K of each group, best first. No method here would take a group's later items before these."""

    items: np.ndarray
    scores: np.ndarray
    in_tail: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, head: np.ndarray, tail: np.ndarray) -> Shortlist:
        heads, tails = head[best(scores[head], K)], tail[best(scores[tail], K)]
        items = np.concatenate([heads, tails])
        order = np.lexsort((items, -scores[items]))
        return cls(items[order], scores[items[order]], order >= len(heads))


Method = Callable[[Shortlist], np.ndarray]  # gives the ranked items


def guaranteed(setting: Setting) -> Method:
    constraints = [setting.constraint]

    def rank(shortlist: Shortlist) -> np.ndarray:
        groups = np.where(shortlist.in_tail, "tail", "head")
        columns = {"ids": shortlist.items, "scores": shortlist.scores, "groups": groups}
        answer = fairslate.rerank(columns, k=K, constraints=constraints)
        return np.array([result["id"] for result in answer["results"]])

    return rank


def const_sort(share: float) -> Method:
    return _by_pattern(lambda in_tail: det_const_sort(in_tail.tolist(), (1 - share, share), K))


def fa_ir(share: float) -> Method:
    """Zehlike et al. (CIKM 2017), from LensKit, at its default significance of 0.1."""
    items = DatasetBuilder()  # the first 2K stand for head items and the rest for tail items, at each place
    items.add_entities("item", np.arange(4 * K))
    items.add_scalar_attribute("item", "protected", np.arange(4 * K), np.arange(4 * K) >= 2 * K)
    reranker = FAIRReranker(n=K, p=share)
    reranker.train(items.build())

    def places(in_tail: np.ndarray) -> list[int]:
        standing_for = np.arange(len(in_tail)) + 2 * K * in_tail
        return (reranker(ItemList(item_ids=standing_for)).ids() % (2 * K)).tolist()

    return _by_pattern(places)


BY_SHARE = {"DetConstSort": const_sort, "FA*IR": fa_ir}


def safe_share(method_at: Callable[[float], Method], setting: Setting) -> float:
    """The least share, in steps of 0.01, at which a method meets the setting when the whole head outscores the tail."""
    worst = Shortlist(np.arange(2 * K), -np.arange(2.0 * K), np.arange(2 * K) >= K)
    shares = (percent / 100 for percent in range(1, 100))
    return next(share for share in shares if WEIGHTS @ (method_at(share)(worst) >= K) >= setting.tail_share * TOTAL)


def _by_pattern(places: Callable[[np.ndarray], list[int]]) -> Method:
    """These methods see only the order of the groups, which many users have in common."""
    known: dict[bytes, list[int]] = {}

    def rank(shortlist: Shortlist) -> np.ndarray:
        pattern = shortlist.in_tail.tobytes()
        if pattern not in known:
            known[pattern] = places(shortlist.in_tail)
        return shortlist.items[known[pattern]]

    return rank
