"""Running the service under uvicorn. With several workers this process only supervises, and imports little."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import Multiprocess

from fairslate.api.settings import SHARED_FOLDER, read_settings
from fairslate.api.telemetry import logs
from fairslate.domain.errors import InvalidRequestError
from fairslate.execution import kernel_cache

KEEP_ALIVE_SECONDS = 75  # longer than proxies and clients keep an idle connection, so that they are the ones to close
HEALTH_CHECK_SECONDS = 30  # a worker that is silent for this long is replaced
SHARED_MEMORY = Path("/dev/shm")


def run() -> None:
    """Serve until SIGTERM or SIGINT, with the settings in the environment."""
    settings = read_settings()
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.run_dir.mkdir(exist_ok=True)
        kernel_cache.make_writable(settings.data_dir / "kernels")
    except OSError as error:
        raise InvalidRequestError(f"--data-dir {settings.data_dir}: {error.strerror}") from None
    logs.start(settings.log_level)
    # uvicorn raises the signal again once it has drained, which would end the process with a failure status.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Each process would otherwise start a thread for every core, for linear algebra that is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PROMETHEUS_DISABLE_CREATED_SERIES", "true")
    with ExitStack() as stack:
        stack.callback(logs.finish)
        if settings.workers > 1:
            # In memory where possible: a write to a mapped file on a full disk kills the process.
            parent = SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else settings.run_dir
            folder = tempfile.TemporaryDirectory(prefix="fairslate-metrics-", dir=parent)
            os.environ[SHARED_FOLDER] = stack.enter_context(folder)
        config = uvicorn.Config(
            "fairslate.api.processes:start_web_worker",
            factory=True,
            http="fairslate.api.transport.protocol:Protocol",
            ws="none",
            lifespan="on",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=HEALTH_CHECK_SECONDS,
        )
        if settings.workers > 1:
            _Supervisor(config, [config.bind_socket()]).run()
        else:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run()


class _Supervisor(Multiprocess):
    def terminate_all(self) -> None:
        for listener in self.sockets:  # or the port would take connections that no worker is left to answer
            listener.close()
        super().terminate_all()

    def run(self) -> None:
        super().run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in self.processes):
            sys.exit(STARTUP_FAILURE)
