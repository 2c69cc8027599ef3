import compileall
from pathlib import Path

import filelock
import pytest

import fairslate
from fairslate.api.warm_up import KERNELS
from tests.server import running_server


@pytest.fixture(scope="session", autouse=True)
def compiled(tmp_path_factory, worker_id):
    """Before any test's clock runs. The workers share the work, as they begin at opposite ends."""
    compileall.compile_dir(Path(fairslate.__file__).parent, quiet=1)  # for servers that may not write bytecode
    for name in reversed(KERNELS) if worker_id == "gw1" else KERNELS:
        with filelock.FileLock(tmp_path_factory.getbasetemp().parent / f"{name}.lock"):
            KERNELS[name]()


@pytest.fixture(scope="session")
def server():
    """One server at its defaults for the whole run: give what you store in it a name of your own."""
    with running_server() as running:
        yield running


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the tests that would be skipped for a missing tool")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector.config)


def _refuse_skip(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"not allowed by --no-skips: {report.longrepr}"
    return report
