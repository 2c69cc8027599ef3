"""A throw-away nginx on loopback."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.server import free_port, wait_until


@contextmanager
def running_nginx(site, least_version=(1,)):
    """`site` is what a file in conf.d holds, with `listen 8080`. Yields the URL."""
    program = shutil.which("nginx")
    said = subprocess.run([program, "-v"], capture_output=True, text=True).stderr if program else "0"
    if tuple(map(int, re.findall(r"\d+", said)[:3])) < least_version:
        pytest.skip(f"no nginx from {least_version} on is on PATH")
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    common = "access_log off;" + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
    user = "user root;" if os.geteuid() == 0 else ""  # or its workers could not write to the folder
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "conf").write_text(f"{user} daemon off; pid pid; events {{}} http {{ {common} {site} }}")
        process = subprocess.Popen([program, "-p", folder, "-c", "conf", "-e", "stderr"])
        try:
            wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False), 20)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()
