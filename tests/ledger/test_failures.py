"""The ledger against what clients received, with several workers and replicas, through stops, kills and an outage."""

import time
from contextlib import ExitStack

import psutil
import pytest

from tests.ledger.shop import Shopper, open_shop, sign
from tests.postgres import running_postgres
from tests.server import LEAN, running_server, wait_until


def sign_two(client):
    open_shop(client, "home")
    sign(client, "floor", "home", type="ME", groups=["seller=s0"], alpha=0.15)
    sign(client, "all", "home", type="count", by="seller", min=1)


def kill(server):
    family = psutil.Process(server.process.pid)
    for process in [family, *family.children(recursive=True)]:
        process.kill()
    server.process.wait()


def test_two_workers_lose_nothing_to_sigterm_and_resume_near_their_boosts(tmp_path):
    shopper = Shopper("home")
    with running_server(workers=2, data_dir=tmp_path, **LEAN) as server:
        sign_two(server.client)
        answers = shopper.send([server.url], 400, 8)
        shopper.check_ledger(server.client, "floor", "all")
        shopper.send([server.url], 40, 8)
    last = [answer["boosts"].get("seller=s0", 0) for answer in answers]
    with running_server(data_dir=tmp_path, **LEAN) as server:
        assert shopper.report(server.client)["lists"] == shopper.lists
        first = max(answer["boosts"].get("seller=s0", 0) for answer in shopper.send([server.url], 2))
        assert first == pytest.approx(sorted(last)[len(last) // 2], rel=0.3)
        shopper.check_ledger(server.client, "floor", "all")


def test_two_replicas_agree_through_an_outage_and_a_kill(tmp_path):
    shopper = Shopper("home")
    with running_postgres() as postgres, ExitStack() as stack:
        settings = {"database_url": postgres.new_database(), **LEAN}
        one, other = (stack.enter_context(running_server(data_dir=tmp_path / name, **settings)) for name in "ab")
        sign_two(one.client)
        sign(one.client, "cap", "home", type="count", groups=["seller=s1"], max=400, max_boost=0)
        for path in "/contracts/cap", "/policies/home", "/collections/home":
            wait_until(lambda path=path: other.client.get(path).is_success)
        shopper.send([one.url, other.url], 200, 4)
        for server in one, other:
            shopper.check_ledger(server.client, "floor", "all")

        postgres.kill()
        answers = shopper.send([one.url, other.url], 100, 4)
        assert 100 < shopper.impressions["s1"] <= 400
        assert sum("seller=s0" in answer["boosts"] for answer in answers) > 80
        assert one.client.get("/contracts/floor").json()["lists"] == 250
        assert one.client.get("/metrics").is_success
        other.process.terminate()  # with totals that it cannot send
        other.process.wait()
        postgres.start()
        other = stack.enter_context(running_server(data_dir=tmp_path / "b", **settings))
        shopper.check_ledger(one.client, "floor", "all")

        shopper.send([other.url], 50)
        time.sleep(1)
        older = shopper.lists
        shopper.send([other.url], 50)
        kill(other)
        assert older <= shopper.report(one.client)["lists"] <= shopper.lists
