"""A small shop behind a server, and a client that keeps its own books."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pytest

from tests.server import wait_until

K, ITEMS, SELLERS = 5, 200, 10
WEIGHTS = [1 / math.log2(rank + 2) for rank in range(K)]


def seller_of(item):
    return f"s{item % SELLERS}"


def from_now(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def open_shop(client, name, **policy):
    items = [{"id": item, "attributes": {"seller": seller_of(item)}} for item in range(ITEMS)]
    client.put(f"/collections/{name}", json={"items": items}).raise_for_status()
    policy = {"k": K, "collection": name, "report_by": ["seller"], **policy}
    client.put(f"/policies/{name}", json=policy).raise_for_status()


def sign(client, name, policy, **fields):
    period = {} if "every" in fields else {"start": from_now(-1), "end": from_now(3600)}
    answer = client.put(f"/contracts/{name}", json={"policies": [policy], **period, **fields})
    assert answer.status_code == 200, answer.text
    return answer.json()


class Shopper:
    """Seller s0 has weak scores, and s1 strong ones."""

    def __init__(self, policy, seed=0):
        self.policy, self.random = policy, np.random.default_rng(seed)
        self.lists, self.impressions, self.exposure = 0, Counter(), Counter()

    def request(self):
        ids = self.random.choice(ITEMS, 40, replace=False)
        scores = self.random.random(40) * np.select([ids % SELLERS == 0, ids % SELLERS == 1], [0.7, 1.3], 1)
        return {"policy": self.policy, "candidates": {"ids": ids.tolist(), "scores": scores.tolist()}}

    def note(self, answer):
        self.lists += 1
        for result, weight in zip(answer["results"], WEIGHTS, strict=False):
            self.impressions[seller_of(result["id"])] += 1
            self.exposure[seller_of(result["id"])] += weight

    def send(self, urls, count, connections=1, **fields):
        """Each connection goes to one of the servers, and so to any of its workers."""

        def post(url, requests):
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as client:
                return [client.post("/rerank", json=each).raise_for_status().json() for each in requests]

        requests = [{**self.request(), **fields} for _ in range(count)]
        with ThreadPoolExecutor(connections) as threads:
            parts = threads.map(post, urls * connections, [requests[at::connections] for at in range(connections)])
            answers = [answer for part in parts for answer in part]
        for answer in answers:
            self.note(answer)
        return answers

    def report(self, client):
        return client.get("/reports/exposure", params={"policy": self.policy, "by": "seller"}).json()

    def check_ledger(self, client, *contracts):
        """Wait for the server to have as many lists, and then compare everything."""
        wait_until(lambda: self.report(client).get("lists", 0) >= self.lists)
        report = self.report(client)
        assert report["lists"] == self.lists
        assert {row["group"]: row["impressions"] for row in report["rows"]} == self.impressions
        assert {row["group"]: row["exposure"] for row in report["rows"]} == pytest.approx(dict(self.exposure))
        for name in contracts:
            wait_until(lambda name=name: client.get(f"/contracts/{name}").json()["lists"] >= self.lists)
            contract = client.get(f"/contracts/{name}").json()
            if contract["lists"] < self.lists:  # another worker answered, which is up to a second behind
                return self.check_ledger(client, *contracts)
            assert contract["lists"] == self.lists
            for account in contract["accounts"]:
                seller = account["group"].removeprefix("seller=")
                assert account["impressions"] == self.impressions[seller]
                assert account["exposure"] == pytest.approx(self.exposure[seller])
        return None
