"""A real `fairslate serve` process on a free loopback port, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

PROGRAM = Path(sys.executable).with_name("fairslate")
START_SECONDS = 300  # a first start compiles the kernels, perhaps on a busy machine
LEAN = {"solver_processes": 1, "bulk_processes": 1}  # each further process takes seconds to start
# Before a command, this makes file permissions hold for root too.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.name == "posix" and os.geteuid() == 0
    else []
)


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    client: httpx.Client
    data_dir: Path
    log: Path  # standard output and error


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Poll until `condition()` is true, and return its value. A refused connection counts as false."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.02 if waited < 1 else 0.15)  # or the polling takes the time of what it waits for
    raise TimeoutError(f"still false after {seconds} s: {condition}")


@contextmanager
def running_server(*, command=(PROGRAM,), env=None, wait_for="/ready", **settings) -> Iterator[Server]:
    """Each keyword is a setting: `running_server(workers=2, api_key="k", data_dir=path)`.

    The data folder is a temporary one unless it is given. `command` starts the `fairslate` program.
    """
    with tempfile.TemporaryDirectory(prefix="fairslate-test-") as scratch:
        settings = {"port": free_port(), "data_dir": Path(scratch, "data"), **settings}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FAIRSLATE_")}
        variables = {f"FAIRSLATE_{name.upper()}": str(value) for name, value in settings.items()}
        log = Path(scratch, "server.log")
        url = f"http://127.0.0.1:{settings['port']}"
        with log.open("wb") as output, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            process = subprocess.Popen(
                [*command, "serve"],
                cwd=scratch,
                env={**inherited, "TMPDIR": scratch, **variables, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

            def answers():
                if process.poll() is not None:
                    raise RuntimeError(f"the server stopped with status {process.returncode}:\n{log.read_text()}")
                return client.get(wait_for).is_success

            try:
                if wait_for:
                    wait_until(answers, START_SECONDS)
                yield Server(url, process, client, Path(settings["data_dir"]), log)
            finally:
                client.close()
                process.terminate()
                try:
                    process.wait(30)
                finally:
                    process.kill()
