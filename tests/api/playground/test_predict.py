from playwright.sync_api import expect

from tests.api.playground.steps import MARKUP


def test_the_example_answers_as_a_query_is_typed(page):
    forecast = page.locator("#forecast")
    expect(forecast.get_by_role("row", name="Africa")).to_contain_text("Short")
    depth = forecast.locator(".headline").text_content().partition("Fetch ")[2].split()[0]
    page.get_by_label("Results fetched").fill(depth)
    expect(forecast.locator("h2")).to_have_text("The floors are likely to hold together")
    page.get_by_label("Floor for each group").fill("0.3")
    expect(forecast).to_contain_text("Together they ask for 120% of the exposure")

    page.get_by_label("Query").fill("")
    expect(forecast.locator("h2")).to_have_text("Type a query to begin")
    page.get_by_label("Query").press_sequentially("rice ponies")
    expect(forecast).to_contain_text("No item has “ponies”.")  # not its stem, "poni"
    page.get_by_label("Query").fill("zebra")
    expect(forecast.locator("h2")).to_have_text("Nothing matches this query")


def test_a_stored_collection_shows_the_servers_figures(tab, server):
    texts = {MARKUP: ["red fox", "red red hen", "old owl"], "plain": ["red kite in a tree", "elk"], "quiet": ["bee"]}
    items = [
        {"id": text, "text": text, "groups": [shelf], "attributes": {"shelf": shelf}}
        for shelf in texts
        for text in texts[shelf]
    ]
    server.client.put("/collections/playground-texts", json={"items": items}).raise_for_status()
    tab.goto(server.url)
    tab.get_by_label("Search in").select_option("playground-texts (6 items)")
    tab.get_by_label("Query").fill("red")

    request = {"collection": "playground-texts", "query": "red", "by": "shelf", "k": 15}
    for split in ("shelf", "its labels"):
        tab.get_by_label("Split by").select_option(split)
        expect(tab.locator("#forecast tbody th")).to_have_text(["quiet", MARKUP, "plain"])
        for name in ("GEP", "Sketch"):
            answer = server.client.post("/predict-exposure", json={**request, "predictor": name.lower()}).json()
            shares = [f"{answer['distribution'][shelf]:.1%}" for shelf in (MARKUP, "plain")]
            expect(tab.locator(f"td[data-label={name}]")).to_have_text(["0%", *shares])
        expect(tab.locator(".outlook .hint")).to_have_text(
            [f"Needs 1, expects {end}." for end in ("none. Fetching more is unlikely to help", "about 2", "about 1")]
        )


def test_floors_that_hold_alone_and_not_together_are_not_green(page, server):
    page.get_by_label("Query").fill("temple")
    expect(page.locator("#forecast .headline.bad h2")).to_have_text("Each floor could hold alone, but not all together")
    expect(page.locator("#forecast .badge")).to_have_text(["✓ Likely"] * 4)

    temples = {"scores": list(range(12)), "ids": list(range(12))}
    temples["attributes"] = {"region": ["Europe", "Africa", "Americas", "Americas"] + ["Asia"] * 8}
    request = {"k": 10, "candidates": temples, "constraints": [{"type": "ME", "by": "region", "alpha": 0.15}]}
    assert server.client.post("/rerank", json=request).json()["code"] == "infeasible"


def test_a_new_collection_appears_and_opens_on_floors_that_fit_with_its_short_groups_first(page, server):
    items = [
        {"id": f"{shelf}/{row}", "text": "fox" if shelf < 13 else "hen", "attributes": {"shelf": f"s{shelf}"}}
        for shelf in range(15)
        for row in range(5)
    ]
    items += [{"id": label, "text": "owl", "groups": [f"label{label}"]} for label in range(130)]
    server.client.put("/collections/playground-shelves", json={"items": items}).raise_for_status()
    page.get_by_label("Query").fill("fox")
    page.get_by_label("Search in").focus()
    page.get_by_label("Search in").select_option("playground-shelves (205 items)")
    forecast = page.locator("#forecast")
    expect(forecast.locator("h2")).to_have_text("2 of 15 groups may come up short")
    expect(forecast).to_contain_text("For a floor of 4% each in a list of 30")
    expect(forecast.locator(".badge")).to_have_text(["✕ Short"] * 2 + ["✓ Likely"] * 10)
    forecast.get_by_role("button", name="Show all 16 groups").click()
    expect(forecast.locator("tbody tr")).to_have_count(16)
    for shelf in ("s13", "s14"):
        page.get_by_role("checkbox", name=shelf).uncheck()
    expect(forecast.locator("h2")).to_have_text("The floors are likely to hold together")

    page.get_by_label("Split by").select_option("its labels")
    expect(forecast.locator("tbody th", has_text="label")).to_have_count(130)
    expect(forecast.locator("tbody th", has_text="In none of these")).to_have_count(1)
