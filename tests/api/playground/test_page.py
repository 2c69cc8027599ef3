import pytest
from playwright.sync_api import expect

from fairslate.api.transport.problems import MEDIA_TYPE, problem
from fairslate.domain.errors import OverloadedError, StartingError
from tests.api.playground.steps import choose, copied, expect_list, paste, slider, small_request


def test_the_page_comes_with_its_content_policy(server):
    for path in ("/", "/static/index.html"):
        policy = server.client.get(path).raise_for_status().headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in policy
    assert server.client.get("/static/absent.js").json()["code"] == "not_found"


def test_it_works_by_keyboard(page):
    def tab_to(control):
        for _ in range(12):
            page.keyboard.press("Tab")
            if control.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {control}")

    tab_to(page.get_by_role("radio", name="The long tail"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("td.before .id").first).to_have_text("Arlo Venn")
    tab_to(slider(page))
    page.keyboard.press("End")
    expect(page.locator("#verdict h2")).to_have_text("No list can keep this rule")
    page.keyboard.press("Home")  # the answer has not taken the focus away
    expect(page.locator("#verdict")).to_contain_text("this costs nothing")
    tab_to(page.get_by_label("Remove rule 1"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("button", name="Add"))
    page.keyboard.press("Enter")
    expect(slider(page)).to_be_focused()


def test_groups_differ_in_shape_and_name_as_well_as_colour(page):
    choose(page, "Marketplace")
    expect(page.locator("#shares .group")).to_have_text(["Brightco", "Fern", "Halden", "Moss", "Tinker"])
    marks = page.locator(".item .group, #shares .group").evaluate_all(
        "groups => groups.map(group => [group.textContent, group.querySelector('path').getAttribute('d')])"
    )
    assert len(marks) == 10 + 10 + 5
    assert len({shape for _, shape in marks}) == len(set(map(tuple, marks))) == 5


def test_nothing_spills_over_at_phone_width(page):
    page.set_viewport_size({"width": 320, "height": 640})
    long = "x" * 300
    paste(page, small_request(alpha=0.9, ids=["a", "b", "c", long], tail=long))
    expect_list(page, "after", [long, "a", "b"])
    page.get_by_label("Edit rule 1").click()
    expect(page.locator("#rules .ticks")).to_be_visible()
    expect(page.locator("#forecast table")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(("error", "words"), [(StartingError, "is starting"), (OverloadedError, "is busy")])
def test_a_503_is_explained_and_waited_out(page, error, words):
    page.route("**/rerank", lambda route: route.fulfill(status=503, content_type=MEDIA_TYPE, json=problem(error(""))))
    slider(page).fill("1")
    expect(page.locator("#outcome > .status")).to_contain_text(words)
    expect(page.locator("#lists")).to_be_hidden()
    page.unroute("**/rerank")
    expect(page.locator("#verdict h2")).to_have_text("No list can keep this rule")
    expect(page.locator("#lists")).to_be_visible()


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (lambda route: route.abort(), "cannot be reached"),
        (lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Bad</h1>"), "status was 502"),
    ],
    ids=["no connection", "a proxy's page"],
)
def test_a_failure_hides_the_old_answer_and_can_be_retried(page, fail, words):
    page.route("**/rerank", fail, times=1)
    slider(page).fill("1")
    expect(page.locator("#outcome > .status")).to_contain_text(words)
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator(".rule .badge")).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#verdict h2")).to_have_text("No list can keep this rule")


def test_every_view_works_behind_a_path_prefix(tab, server):
    base, strays = f"{server.url}/shop/ranking/", []

    def proxy(route):
        if route.request.url.startswith(base):
            route.fulfill(response=route.fetch(url=route.request.url.replace(base, f"{server.url}/")))
        else:
            strays.append(route.request.url)
            route.abort()

    tab.route("**", proxy)
    tab.goto(base)
    expect(tab.locator("#frontier .curve")).to_be_visible()
    expect(tab.locator("#forecast table")).to_be_visible()
    assert f"'{base}rerank'" in copied(tab, "#rerank", "curl")
    assert tab.get_by_role("link", name="API docs").evaluate("link => link.href") == f"{base}docs"
    tab.get_by_role("link", name="Contracts").click()
    expect(tab.locator("#accounts > .answer:visible, #report > .answer:visible")).to_have_count(2)
    tab.unroute_all(behavior="ignoreErrors")
    assert not strays
