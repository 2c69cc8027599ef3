import csv
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.api.playground.steps import ADMIN_KEY, MARKUP, READ_KEY, expect_list, paste
from tests.server import wait_until

SELLERS = ["big", "small", MARKUP, *(f"s{number}" for number in range(997))]
PAGE = {"ids": [0, 1, 2], "scores": [3, 2, 1]}
LISTS = 60


@pytest.fixture(scope="module")
def client(keyed_server):
    items = [{"id": row, "attributes": {"seller": seller}} for row, seller in enumerate(SELLERS)]
    keyed_server.client.put("/collections/shop", json={"items": items}).raise_for_status()
    return keyed_server.client


@pytest.fixture
def shop(client, request):
    """A client, and a policy of the test's own name. Its contracts are deleted afterwards."""
    policy = {"k": 2, "collection": "shop", "report_by": ["seller"]}
    client.put(f"/policies/{request.node.name}", json=policy).raise_for_status()
    yield client, request.node.name
    for contract in client.get("/contracts").json()["contracts"]:
        client.delete(f"/contracts/{contract['name']}").raise_for_status()
    client.delete(f"/policies/{request.node.name}").raise_for_status()


def sign(shop, name, **rule):
    client, policy = shop
    now = datetime.now(UTC)
    period = {"start": (now - timedelta(minutes=30)).isoformat(), "end": (now + timedelta(minutes=30)).isoformat()}
    client.put(f"/contracts/{name}", json={"policies": [policy], **period, **rule}).raise_for_status()


def serve_lists(shop, contract):
    client, policy = shop
    client.post("/rerank/batch", json={"requests": [{"policy": policy, "candidates": PAGE}] * LISTS}).raise_for_status()
    wait_until(lambda: client.get(f"/contracts/{contract}/progress").json()["lists"][-1:] == [LISTS])


def visit(tab, server, view="contracts"):
    tab.goto(f"{server.url}/#{view}")
    expect(tab.get_by_label("API key")).to_be_focused()
    tab.keyboard.type(f"{READ_KEY}\n")


def test_an_empty_page_names_the_example_and_then_fills_in_with_trouble_first(tab, keyed_server, shop):
    visit(tab, keyed_server)
    expect(tab.locator("#no-contracts pre code")).to_have_text(
        f"uv run --no-dev python examples/marketplace.py {keyed_server.url}"
    )
    expect(tab.locator("#no-contracts")).to_be_visible()

    sign(shop, "easy", type="ME", groups=["seller=big"], alpha=0.5, description=MARKUP)
    sign(shop, "oversold", type="ME", groups=["seller=s5"], alpha=0.0505)
    serve_lists(shop, "oversold")
    rows = tab.locator(".account")
    expect(rows.locator(".badge")).to_have_text(["Starved", "On track"])
    expect(rows.first.locator("td")).to_contain_text(["Starved", "at least 5.05%", "0%", "0%", "0%", "", "0%"])
    # The first of two ranks has 61.3% of the exposure, which is 122.6% of the half that is due.
    expect(rows.last.locator("td")).to_have_text(
        ["On track", "at least 50%of exposure", "61.3%", re.compile("%"), "122%", "0", "100%"]
    )

    rows.last.get_by_role("button").click()
    expect(tab.locator(".details")).to_contain_text(f"Exposure so far: {LISTS}, against 48.9 due.")
    expect(tab.locator(".details").get_by_role("img")).to_be_visible()
    tab.get_by_role("combobox", name="Contract").select_option("easy")
    expect(tab.locator(".terms")).to_contain_text(MARKUP)
    expect(rows).to_have_count(1)
    expect(tab.locator("main img, main b")).to_have_count(0)


def test_a_thousand_accounts_are_paged_filtered_and_searched_on_a_phone(tab, keyed_server, shop):
    sign(shop, "all", type="count", by="seller", min=10)
    serve_lists(shop, "all")
    statuses = shop[0].get("/contracts/all").json()["statuses"]
    tab.set_viewport_size({"width": 320, "height": 640})
    visit(tab, keyed_server)
    names = tab.locator(".account th button")
    expect(tab.locator(".paging")).to_contain_text("1 to 25 of 1,000")
    expect(tab.locator(".account .badge")).to_have_text(["Starved"] * 25)
    expect(tab.locator(".account .spark")).to_have_count(25)
    tab.get_by_role("button", name="Next").click()
    expect(tab.locator(".paging")).to_contain_text("26 to 50 of 1,000")
    expect(tab.get_by_role("button", name="Next")).to_be_focused()

    tab.get_by_label("Find an account").fill("<img")
    expect(names).to_have_text([f"seller={MARKUP}"])
    names.click()
    expect(tab.locator(".details")).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    expect(tab.locator("main img, main b")).to_have_count(0)
    tab.get_by_label("Find an account").fill("")
    tab.get_by_role("button", name=f"{statuses['kept']} Kept").click()
    expect(names).to_have_text(["seller=big", "seller=small"])


def test_an_account_beyond_the_worst_thousand_is_found_and_charted(tab, keyed_server, shop):
    sign(shop, "many", type="count", groups=["seller=big", *(f"seller=a{number}" for number in range(1000))], min=10)
    serve_lists(shop, "many")
    visit(tab, keyed_server)
    names = tab.locator(".account th button")
    expect(tab.locator(".paging")).to_contain_text("leaves out 1 account")
    tab.get_by_label("Find an account").fill("big")
    expect(names).to_have_text(["seller=big"])
    names.click()
    expect(tab.locator(".details")).to_contain_text(f"Impressions so far: {LISTS},")
    tab.get_by_label("Find an account").fill("")
    expect(names).to_have_count(25)
    tab.get_by_role("button", name="1 Kept").click()
    expect(names).to_have_text(["seller=big"])


def test_a_count_that_falls_just_short_is_not_shown_as_met(tab, keyed_server, shop):
    sign(shop, "close", type="count", groups=["seller=big"], min=8)

    def just_short(route):
        answer = shop[0].get("/contracts").json()
        answer["contracts"][0]["accounts"][0] |= {"status": "behind", "delivered": 5, "projected": 7.6}
        route.fulfill(json=answer)

    tab.route("**/contracts?*", just_short)
    visit(tab, keyed_server)
    expect(tab.locator("[data-label=Projected]")).to_have_text("7")


def test_the_form_adds_a_contract_with_the_admin_key_and_overwrites_none(tab, keyed_server, shop):
    client, policy = shop
    sign(shop, "taken", type="count", groups=["seller=big"], max=5)
    visit(tab, keyed_server)
    tab.get_by_role("button", name="Add a contract").click()
    form = tab.get_by_role("dialog")
    form.get_by_label("Name").fill("taken")
    form.get_by_label("Groups, one a line").fill("seller=small\n seller=s1 \n")
    form.get_by_label("Percent").press_sequentially("150")
    save = form.get_by_role("button", name="Save")
    save.click()
    expect(form.get_by_label("Percent")).to_have_value("150")  # and not the 15 that was valid on the way
    form.get_by_label("Percent").fill("2.9")
    save.click()
    expect(form).to_contain_text("A change needs the admin key")
    tab.keyboard.type(f"{ADMIN_KEY}\n")
    expect(form).to_contain_text("There already is a contract “taken”.")
    assert client.get("/contracts/taken").json()["version"] == 1

    form.get_by_label("Name").fill("spring #1?")
    save.click()
    expect(form).to_be_hidden()
    expect(tab.locator(".account th button")).to_have_text(["seller=s1", "seller=small"])
    stored = client.get("/contracts/spring%20%231%3F").json()
    wanted = {"type": "ME", "groups": ["seller=small", "seller=s1"], "alpha": 0.029, "every": "month"}
    assert stored | wanted | {"policies": [policy]} == stored

    tab.once("dialog", lambda question: question.accept())
    tab.get_by_role("button", name="Delete").click()
    expect(tab.locator(".account th button")).to_have_text(["seller=big"])


def test_the_report_shows_each_seller_by_day_and_gives_its_csv(tab, keyed_server, shop):
    client, policy = shop
    for ids in ([0, 1], [0, 2]):
        client.post("/rerank", json={"policy": policy, "candidates": {"ids": ids, "scores": [2, 1]}}).raise_for_status()
    wait_until(lambda: client.get("/reports/exposure", params={"policy": policy, "by": "seller"}).json()["lists"] == 2)
    visit(tab, keyed_server)
    expect(tab.locator(".report tbody tr").first).to_have_text("big61.3%261.3%2")
    expect(tab.locator(".report tbody tr", has_text=MARKUP).locator(".total")).to_have_text("19.3%1")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert {row["group"]: row["impressions"] for row in csv.DictReader(file)} == {
            "big": "2",
            "small": "1",
            MARKUP: "1",
        }


def test_the_playground_shows_a_policys_paced_list_and_counts_nothing(tab, keyed_server, shop):
    client, policy = shop
    sign(shop, "capped", type="count", groups=["seller=big"], max=1)
    client.post("/rerank", json={"policy": policy, "candidates": PAGE}).raise_for_status()
    visit(tab, keyed_server, "rerank")
    paste(tab, {"policy": policy, "candidates": PAGE, "dry_run": False})
    expect(tab.locator(".sentence")).to_have_text("Leave out “seller=big”")
    expect_list(tab, "after", [1, 2])

    client.post("/rerank", json={"policy": policy, "candidates": {"ids": [7], "scores": [1]}}).raise_for_status()

    def report_with_the_last_list():
        report = client.get("/reports/exposure", params={"policy": policy, "by": "seller"}).json()
        return report if SELLERS[7] in [row["group"] for row in report["rows"]] else None

    assert wait_until(report_with_the_last_list)["lists"] == 2
