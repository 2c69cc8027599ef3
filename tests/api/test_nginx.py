"""deploy/nginx.conf, with a name server of the test's own in place of Docker's."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

from fairslate.api.routes.examples import FLOORS
from tests.api.traffic import FLOORS_IDS, ids_of
from tests.nginx import running_nginx
from tests.server import wait_until

SITE = (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text()


class Names(socketserver.BaseRequestHandler):
    """Gives every name the server's `address`."""

    def handle(self):
        question, channel = self.request
        head = question[:2] + struct.pack(">5H", 0x8180, 1, 1, 0, 0)
        record = struct.pack(">3HIH", 0xC00C, 1, 1, 600, 4) + socket.inet_aton(self.server.address)
        channel.sendto(head + question[12:] + record, self.client_address)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_it_follows_replicas_to_a_new_address(server):
    port = httpx.URL(server.url).port
    stranger = HTTPServer(("127.0.0.2", port), BaseHTTPRequestHandler)  # which answers 501 to everything
    with serving(stranger), serving(socketserver.UDPServer(("127.0.0.1", 0), Names)) as names:
        names.address = "127.0.0.2"
        site = SITE.replace(":8000", f":{port}").replace("127.0.0.11", "{}:{}".format(*names.server_address))
        assert "127.0.0.11" in SITE
        with running_nginx(site, (1, 27, 3)) as url, httpx.Client(base_url=url, trust_env=False) as client:
            wait_until(lambda: client.get("/health").status_code == 501, 20)
            names.address = "127.0.0.1"
            wait_until(lambda: all(client.get("/health").is_success for _ in range(4)), 20)
            assert ids_of(client.post("/rerank", json=FLOORS)) == FLOORS_IDS
            assert client.put("/collections/proxied", json={"items": [{"id": 1}]}).json()["items"] == 1
