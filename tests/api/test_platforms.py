"""What clusters and other systems ask of the server."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from numba.core.caching import UserProvidedCacheLocator

import fairslate
from fairslate.api.routes.examples import FLOORS
from fairslate.api.settings import read_settings
from tests.api.traffic import FLOORS_IDS, ids_of
from tests.server import LEAN, PROGRAM, UNPRIVILEGED, running_server

ROOT = Path(__file__).parents[2]


def test_a_kubernetes_service_named_fairslate_leaves_the_port_alone(monkeypatch):
    monkeypatch.setenv("FAIRSLATE_PORT", "tcp://192.0.2.1:80")
    monkeypatch.setenv("FAIRSLATE_PORT_80_TCP_PORT", "80")
    monkeypatch.setenv("FAIRSLATE_SERVICE_HOST", "192.0.2.1")
    assert (read_settings().host, read_settings().port) == ("127.0.0.1", 8000)


def test_a_read_only_cache_of_kernels_is_used_without_compiling(server, tmp_path):
    cache = tmp_path / "cache"
    if "NUMBA_CACHE_DIR" in os.environ:  # `server` has filled it, or else the folders beside the source
        shutil.copytree(os.environ["NUMBA_CACHE_DIR"], cache)
    else:
        for file in Path(fairslate.__file__).parent.rglob("*.nb[ic]"):
            folder = cache / UserProvidedCacheLocator.get_suitable_cache_subpath(file.parent)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    for path in (cache, *cache.rglob("*")):
        path.chmod(0o555)
    env = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    with running_server(command=[*UNPRIVILEGED, PROGRAM], env=env, **LEAN) as started:
        assert ids_of(started.client.post("/rerank", json=FLOORS)) == FLOORS_IDS
        log = started.log.read_text()
    assert f"data loaded from '{started.data_dir}" in log
    assert "data saved" not in log

    program = "import numba, fairslate; print(fairslate.rerank({'ids': [1, 2], 'scores': [1, 2]}, k=1)['results'])"
    env = {**os.environ, **env, "TMPDIR": str(tmp_path)}
    log = subprocess.check_output([*UNPRIVILEGED, sys.executable, "-c", program], env=env, text=True)
    assert f"data loaded from '{tmp_path}/fairslate-kernels-" in log
    assert "data saved" not in log
    assert list(tmp_path.iterdir()) == [cache]


def test_the_compiled_dependencies_have_wheels_for_each_platform_that_is_promised():
    python = f"-cp{(ROOT / '.python-version').read_text().strip().replace('.', '')}-"
    platforms = [("manylinux", "x86_64"), ("manylinux", "aarch64"), ("macosx", "arm64"), ("win", "amd64")]
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    for name in "ortools", "numba", "llvmlite":
        wheels = [wheel["url"] for package in packages if package["name"] == name for wheel in package["wheels"]]
        for wanted in [(python, *platform) for platform in platforms]:
            assert any(all(part in wheel for part in wanted) for wheel in wheels), (name, wanted)


def test_every_package_with_cached_kernels_sees_to_the_cache_first():
    cached = [path for path in (ROOT / "app").rglob("*.py") if "cache=True" in path.read_text()]
    assert cached
    for path in cached:
        openings = [folder / "__init__.py" for folder in path.parents if (folder / "__init__.py").exists()]
        assert any("kernel_cache.make_writable()" in opening.read_text() for opening in openings), path
