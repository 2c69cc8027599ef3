"""A throw-away PostgreSQL cluster on loopback, which a test may kill and start again."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

from tests.server import free_port, wait_until

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


def _programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    if found[0] is None:
        pytest.skip("PostgreSQL is not installed")
    return Path(found[0]).resolve().parent


class Postgres:
    def __init__(self, folder):
        self._programs = _programs()
        self._folder = folder
        self._port = free_port()
        self._process = None
        if _USER:
            shutil.chown(folder, _USER)
        command = [self._programs / "initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*command, "--no-locale"], cwd=folder, user=_USER, check=True, stdout=subprocess.DEVNULL)

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self._port}/{database}"

    def new_database(self, encoding="UTF8"):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
        return self.url(name)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-c", "fsync=off"]
        self._process = subprocess.Popen(
            [self._programs / "postgres", *options], cwd=self._folder, user=_USER, stderr=subprocess.DEVNULL
        )
        wait_until(lambda: _answers(self.url()))

    def kill(self):
        """kill -9 of the server and each of its backends."""
        server = psutil.Process(self._process.pid)
        server.suspend()  # So that it starts no backend meanwhile.
        backends = server.children()
        for backend in backends:
            with contextlib.suppress(psutil.NoSuchProcess):
                backend.kill()
        self._process.kill()
        self._process.wait()
        wait_until(lambda: all(map(has_ended, backends)))

    @contextlib.contextmanager
    def frozen(self):
        """Connections open, but get no answer."""
        server = psutil.Process(self._process.pid)
        server.suspend()
        try:
            yield
        finally:
            server.resume()

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@contextlib.contextmanager
def behind_pgbouncer(url):
    """The URL of a PgBouncer in transaction mode, at which every database name leads to that database."""
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if not program:
        pytest.skip("PgBouncer is not installed")
    target, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={target.port} user=test dbname={target.path[1:]}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        process = subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=_USER)
        try:
            pooled = f"postgresql://test@127.0.0.1:{port}{target.path}"
            wait_until(lambda: _answers(pooled))
            yield pooled
        finally:
            process.kill()
            process.wait()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def running_postgres():
    """Skips the test where PostgreSQL is not installed."""
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
