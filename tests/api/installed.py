"""Serve from the given `fairslate` program, and try its pages and every example. `.ci/check-install` runs this."""

import re
import sys
from pathlib import Path

from tests.api.spec import examples
from tests.server import UNPRIVILEGED, running_server

program = sys.argv[1]  # whose folder is read-only, and so makes a home in which numba can keep nothing
with running_server(
    command=[*UNPRIVILEGED, program], env={"HOME": str(Path(program).parent), "XDG_CACHE_HOME": ""}
) as server:
    for page in ("/", "/docs"):
        for asset in re.findall(r'(?:src|href)="([^":#]+)"', server.client.get(page).raise_for_status().text):
            server.client.get(asset).raise_for_status()
    for example in examples(server.client.get("/openapi.json").json()):
        server.client.request(**example).raise_for_status()
