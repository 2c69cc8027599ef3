import gzip

from playwright.sync_api import expect

from tests.nginx import running_nginx

SITE = "server { listen 8080; location /tools/fairslate/ { proxy_set_header Host $http_host; proxy_pass %s/; } }"


def test_the_pages_and_swagger_ui_work_behind_a_path_prefix_and_take_a_gzipped_file(tab, server):
    with running_nginx(SITE % server.url) as url:
        failed = []
        tab.on("response", lambda response: response.status >= 400 and failed.append(response.url))
        tab.goto(f"{url}/tools/fairslate/")
        expect(tab.locator("#verdict")).to_contain_text("Every rule holds")
        tab.get_by_role("link", name="API docs").click()
        operation = tab.locator(".opblock-put").filter(has_text="/collections/").first
        operation.locator(".opblock-summary-control").click()
        operation.locator("[data-param-name=name] input").fill("prefixed")
        operation.locator(".opblock-section-request-body select.content-type").select_option("application/x-ndjson")
        file = {"name": "items.jsonl.gz", "mimeType": "application/gzip", "buffer": gzip.compress(b'{"id": 1}\n')}
        operation.locator("input[type=file]").set_input_files(file)
        with tab.expect_response(f"{url}/tools/fairslate/collections/prefixed") as exchange:
            operation.get_by_role("button", name="Execute").click()
        assert exchange.value.json()["written"] == 1
        assert not failed
