import csv
import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fairslate
from tests.api.traffic import send
from tests.ledger.shop import WEIGHTS, Shopper, from_now, open_shop, sign
from tests.server import wait_until


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def shop(client, request):
    name = f"shop-{abs(hash(request.node.name))}"
    open_shop(client, name)
    yield name
    for contract in client.get("/contracts").json()["contracts"]:
        if name in contract["policies"]:
            client.delete(f"/contracts/{contract['name']}").raise_for_status()


def test_contracts_steer_and_the_ledger_has_what_was_received(server, client, shop):
    sign(client, "floor", shop, type="ME", groups=["seller=s0"], alpha=0.15)
    sign(client, "cap", shop, type="max_exposure", groups=["seller=s1"], alpha=0.1)
    sign(client, "all", shop, type="count", by="seller", min=1)
    sign(client, "absent", shop, type="ME", groups=["seller=nobody"], alpha=0.1)
    shopper = Shopper(shop)
    shopper.send([server.url], 300)
    shopper.check_ledger(client, "floor", "cap", "all")
    contracts = {each["name"]: each for each in client.get("/contracts").json()["contracts"]}
    (floor,), (cap,), (absent,) = (contracts[name]["accounts"] for name in ("floor", "cap", "absent"))
    assert floor["delivered"] == pytest.approx(shopper.exposure["s0"] / 300 / sum(WEIGHTS))
    assert (floor["delivered"], cap["delivered"]) == pytest.approx((0.15, 0.1), abs=0.04)
    assert floor["boost"] > 0 > cap["boost"]
    assert (floor["status"], absent["status"], absent["supply"]) == ("on_track", "starved", 0)
    assert contracts["all"]["statuses"] == {"kept": 10}
    wanted = client.get(f"/policies/{shop}/wanted").json()["wanted"]
    assert [each["group"] for each in wanted] == ["seller=nobody", "seller=s0"]
    assert 'fairslate_contract_accounts{contract="absent",status="starved"} 1.0' in client.get("/metrics").text
    progress = client.get("/contracts/floor/progress").json()
    assert progress["lists"][-1] == 300
    assert progress["accounts"][0]["scheduled"][-1] == pytest.approx(0.15 * 300 * sum(WEIGHTS))


def test_a_list_does_not_count_if_its_caller_gave_up_before_its_turn(server, client, shop):
    sign(client, "floor", shop, type="ME", groups=["seller=s0"], alpha=0.15)
    shopper = Shopper(shop)
    server.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(20):
            send(server, "/rerank", shopper.request()).close()
    finally:
        server.process.send_signal(signal.SIGCONT)
    shopper.send([server.url], 30)
    shopper.check_ledger(client, "floor")


def test_a_dry_run_with_the_boosts_gives_the_same_list_and_counts_nothing(client, shop):
    groups = {"odd": {"attribute": "seller", "in": ["s3", "s5"]}, "rest": {"not": "odd"}}
    open_shop(client, shop, groups=groups, constraints=[{"type": "spacing", "by": "seller", "window": 2}])
    sign(client, "floor", shop, type="ME", groups=["seller=s0", "id=12"], alpha=0.02)
    sign(client, "ratio", shop, type="RE", protected=["odd"], non_protected=["rest"], alpha=0.5)
    sign(client, "each", shop, type="ME", groups=["seller=s0"], each="id", alpha=0.005)
    sign(client, "cap", shop, type="count", groups=["seller=s1"], max=7)
    shopper, named = Shopper(shop), set()
    for turn in range(80):
        request = shopper.request() | ({"boosts": {"seller=s0": 0.01}} if turn % 3 == 0 else {})
        shopper.note(answer := client.post("/rerank", json=request).raise_for_status().json())
        again = client.post("/rerank", json={**request, "dry_run": True, "boosts": answer["boosts"]}).json()
        assert again["results"] == answer["results"]
        named.update(answer["boosts"])
    assert {"odd", "rest", "seller=s1", "id=10"} <= named
    client.post("/audit", json=request).raise_for_status()
    client.post("/frontier", json={**request, "constraints": [{"type": "ME", "groups": ["odd"], "alpha": 0}]})
    impossible = [{"type": "ME", "groups": ["seller=nobody"], "alpha": 0.5}]
    assert client.post("/rerank", json={**request, "constraints": impossible}).status_code == 409
    evasion = client.post("/rerank", json={**request, "groups": {"seller=s1": {"items": []}}})
    assert (evasion.status_code, "may not redefine" in evasion.text) == (422, True)
    capped = {"candidates": {"ids": [1, 2], "scores": [2, 1]}, "boosts": answer["boosts"] | {"seller=s1": -1e300}}
    assert not client.post("/audit", json={"policy": shop, **capped}).json()["satisfied"]
    shopper.check_ledger(client, "cap")


def test_a_max_is_never_passed_by_lists_in_flight(server, client, shop):
    caps = {"seller=s1": 3, "seller=s2": 25, "seller=s3": 60}
    for group, most in caps.items():
        sign(client, group, shop, type="count", groups=[group], max=most, max_boost=0)
    shopper, others = Shopper(shop), [Shopper(shop, seed) for seed in (1, 2)]
    batches = [{"requests": [shopper.request() for _ in range(80)]} for _ in range(3)]
    with ThreadPoolExecutor(5) as threads:
        singles = [threads.submit(others[0].send, [server.url], 60, 2)]
        singles.append(threads.submit(others[1].send, [server.url], 6, 2, solver="cp-sat"))
        answers = threads.map(lambda batch: client.post("/rerank/batch", json=batch).json()["responses"], batches)
        for answer in [each for part in (*answers, *(single.result() for single in singles)) for each in part]:
            shopper.note(answer)
    assert all(shopper.impressions[group[-2:]] <= most for group, most in caps.items())
    time.sleep(1.1)  # for which a cap stays closed after two requests have met at it
    shopper.send([server.url], 150)
    assert {group: shopper.impressions[group[-2:]] for group in caps} == caps
    shopper.check_ledger(client, *caps)
    only_capped = {"policy": shop, "candidates": {"ids": [1, 11, 21, 31, 4, 5], "scores": [6, 5, 4, 3, 2, 1]}}
    short = client.post("/rerank", json={**only_capped, "allow_short": True}).json()
    assert [result["id"] for result in short["results"]] == [4, 5]


def test_a_period_ends_and_stays_readable_and_a_change_keeps_what_was_delivered(server, client, shop):
    shopper, body = Shopper(shop), sign(client, "c", shop, type="count", groups=["seller=s1"], min=10**6)
    shopper.send([server.url], 20)
    assert client.put("/contracts/c", json=body, headers={"If-Match": '"9"'}).status_code == 412
    refused = client.put("/contracts/c", json={**body, "groups": ["seller=s1", "seller=s2"]})
    assert (refused.status_code, refused.json()["detail"][:7]) == (422, "groups:")
    changed = client.put("/contracts/c", json={**body, "min": 2, "end": from_now(0.3)})
    assert changed.headers["etag"] == f'"{body["version"] + 1}"'
    time.sleep(0.3)
    ended = client.get("/contracts/c").json()
    assert (ended["status"], ended["lists"]) == ("kept", 20)
    assert ended["accounts"][0]["delivered"] == shopper.impressions["s1"]
    assert "boosts" not in shopper.send([server.url], 1)[0]
    client.put("/contracts/c", json=body).raise_for_status()
    wait_until(lambda: client.get("/contracts/c").json()["lists"] == 20)
    assert client.delete("/contracts/c").status_code == 204
    assert client.get("/contracts/c").status_code == 404
    assert client.put("/contracts/c", json=body).json()["lists"] == 0


def test_any_name_is_reported_and_stays_text_in_csv(server, client):
    sellers = ["=cmd()", "@a", "é\0\"',\n", "x" * 5000, '"', "-5"]
    with fairslate.Client(server.url) as sdk:
        stored = sdk.put_policy("names", {"k": 6, "report_by": ["seller"], "description": "All kinds"})
        sdk.rerank(
            {"ids": list(range(6)), "scores": [6, 5, 4, 3, 2, 1], "attributes": {"seller": sellers}}, policy="names"
        )
        rows = wait_until(
            lambda: sdk.report_exposure("names", "seller", interval="day", time_zone="Asia/Kolkata")["rows"]
        )
    assert stored["description"] == "All kinds"
    assert from_now(-60) < stored["stored_at"] < from_now(0)
    assert [row["group"] for row in rows] == sellers
    assert rows[0]["start"].endswith("T00:00:00+05:30")
    text = client.get("/reports/exposure?policy=names&by=seller&format=csv").text
    assert [row["group"] for row in csv.DictReader(io.StringIO(text))] == ["'=cmd()", "'@a", *sellers[2:]]


def test_bad_input_is_a_422_that_names_the_cause(client, shop):
    good = {"type": "ME", "groups": ["seller=s0"], "alpha": 0.1, "policies": [shop], "every": "day"}
    faults = {
        "after the start": {"start": "2027-03-02T00:00:00Z", "end": "2027-03-01T00:00:00Z"},
        "no offset": {"start": "2027-03-01T00:00:00"},
        "Mars/Olympus": {"time_zone": "Mars/Olympus"},
        "no policy 'nowhere'": {"policies": ["nowhere"]},
        "policies: this field is required": {"policies": None},
        "attribute 'colour'": {"groups": ["colour=red"]},
        "attribute 'size'": {"each": "size"},
        "cannot span lists": {"type": "spacing"},
        "takes no min": {"min": 3},
        "give start and end": {"every": None},
    }
    answers = {cause: client.put("/contracts/bad", json=good | fault) for cause, fault in faults.items()}
    queries = {
        "'colour' is not in the report_by": {"by": "colour"},
        "no policy 'none'": {"policy": "none"},
        "has no offset": {"from": "2027-03-01"},
        "is not after": {"from": "2027-03-02T00:00:00Z", "to": "2027-03-01T00:00:00Z"},
        "time zone": {"time_zone": "../etc"},
    }
    for cause, query in queries.items():
        answers[cause] = client.get("/reports/exposure", params={"policy": shop, "by": "seller", **query})
    for cause, answer in answers.items():
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_no_reload_or_deletion_drops_a_group_on_which_a_contract_rests(client, shop):
    def reload(**groups):
        return client.put(f"/collections/{shop}", json={"items": [{"id": 1}], "groups": groups})

    promo, offers = {"items": [1]}, {"any": ["promo"]}
    reload(promo=promo, offers=offers, spare=promo).raise_for_status()
    sign(client, "cap", shop, type="count", groups=["offers"], max=3)
    dropped = reload(offers=offers)
    assert (dropped.status_code, "'cap' rests on 'promo'" in dropped.json()["detail"]) == (422, True)
    assert reload().status_code == reload(promo=promo, offers=offers).status_code == 200
    paths = f"/collections/{shop}", f"/policies/{shop}"
    for deleted in map(client.delete, paths):
        assert (deleted.status_code, "'cap' rests on" in deleted.json()["detail"]) == (422, True)
    client.delete("/contracts/cap").raise_for_status()
    assert [client.delete(path).status_code for path in paths] == [204, 204]


def test_a_policy_cannot_report_by_an_absent_attribute_or_drop_a_contracted_group(client, shop):
    def put(**fields):
        return client.put(f"/policies/{shop}", json={"collection": shop, **fields})

    misspelt = put(report_by=["id", "seler"])
    assert (misspelt.status_code, "attribute 'seler'" in misspelt.json()["detail"]) == (422, True)
    mine = {"attribute": "seller", "in": ["s1"]}
    put(groups={"mine": mine, "spare": mine}).raise_for_status()
    cap = sign(client, "cap", shop, type="max_exposure", groups=["mine"], alpha=0.1, start=from_now(-60))
    put(groups={"mine": mine}).raise_for_status()
    dropped = put()
    assert (dropped.status_code, "'cap' rests on 'mine'" in dropped.json()["detail"]) == (422, True)
    client.put("/contracts/cap", json=cap | {"end": from_now(-1)}).raise_for_status()
    assert put().status_code == 200
