import os
import subprocess

import filelock
import httpx
import psutil
import pytest

from fairslate.api.routes.examples import FLOORS
from tests.api.traffic import (
    FLOORS_IDS,
    assert_problem,
    children,
    endless,
    ids_of,
    metric,
    paused,
    send,
    status_from,
    under_load,
    unknown_ids,
    wait_for_lane,
    wait_for_more,
)
from tests.catalog.faults import files_limited_to
from tests.postgres import has_ended, running_postgres
from tests.server import LEAN, PROGRAM, running_server, wait_until


def kill_and_expect_no_orphan(process):
    family = psutil.Process(process.pid).children(recursive=True)
    assert family
    process.kill()
    wait_until(lambda: all(map(has_ended, family)), 20)


def test_two_workers_share_writes_and_metrics_and_outlive_kill_9():
    with running_server(workers=2, **LEAN) as server:
        wait_until(lambda: metric(server, "workers_ready") == 2)
        workers = children(server.process.pid)
        for version, worker in enumerate(workers, start=1):
            server.client.put("/policies/shared", json={"k": version}).raise_for_status()
            with paused(worker.pid):  # so that the other one answers
                answer = httpx.post(f"{server.url}/rerank", json={**FLOORS, "policy": "shared"}, trust_env=False)
            assert answer.json()["policy_version"] == version
        wait_until(lambda: metric(server, "lists_total", status="optimal", engine="search") == 2)

        with under_load(server) as acknowledged:
            wait_for_more(acknowledged)
            for process in [child for worker in workers for child in children(worker.pid)]:
                process.kill()
            wait_for_more(acknowledged)
            kill_and_expect_no_orphan(workers[0])
            wait_for_more(acknowledged)
        wait_until(lambda: len(set(children(server.process.pid)) - {workers[0]}) == 2)
        wait_until(lambda: all(len(children(worker.pid)) == 2 for worker in children(server.process.pid)))
        wait_until(lambda: metric(server, "workers_ready") == 2)
        assert unknown_ids(server, acknowledged) == []
        assert metric(server, "policy_lists_total", policy="shared") == 2  # the dead worker's count stays
        kill_and_expect_no_orphan(server.process)


def test_replicas_outlive_kill_9_of_the_database_and_of_each_other():
    with running_postgres() as postgres:
        url = postgres.new_database()
        with running_server(database_url=url, **LEAN) as first, running_server(database_url=url, **LEAN) as second:
            with under_load(first, second) as acknowledged:
                wait_for_more(acknowledged)
                postgres.kill()
                wait_until(lambda: metric(second, "workers_with_store") == 0)
                assert unknown_ids(second, ["nobody"]) == ["nobody"]
                assert_problem(second.client.put("/policies/late", json={}), 503, "store_unavailable")
                postgres.start()
                wait_for_more(acknowledged)
                kill_and_expect_no_orphan(first.process)
                wait_for_more(acknowledged)
            wait_until(lambda: unknown_ids(second, acknowledged) == [], 10)


def test_the_server_is_alive_before_it_is_ready_and_drains_on_sigterm(tmp_path):
    (tmp_path / "run").mkdir()
    abandoned = tmp_path / "run" / f"{2**22 + 1}-left.upload"
    abandoned.touch()
    compiling = filelock.FileLock(tmp_path / "run" / "search.lock")
    with compiling, running_server(data_dir=tmp_path, wait_for="/health", **LEAN) as server:
        assert_problem(server.client.get("/ready"), 503, "starting")
        assert_problem(server.client.post("/rerank", json=FLOORS), 503, "starting")
        compiling.release()
        wait_until(lambda: server.client.get("/ready").is_success, 300)
        assert not abandoned.exists()

        main = psutil.Process(server.process.pid)
        family = main.children(recursive=True)
        slow = {"requests": [endless(timeout_ms=1500), FLOORS]}
        with send(server, "/rerank/batch", slow) as connection:
            wait_for_lane(server, "bulk", running=1)
            for process in (main, *family):  # as systemd does
                process.terminate()
            assert status_from(connection) == 200
        assert server.process.wait(30) == 0
        wait_until(lambda: all(map(has_ended, family)), 20)


def test_a_full_disk_is_a_clear_error_and_leaves_the_store_whole():
    items = [{"id": number, "text": f"word{number}"} for number in range(20_000)]
    with files_limited_to(2**20), running_server(log_level="error", **LEAN) as server:
        server.client.put("/collections/load", json={"items": items[:2]}).raise_for_status()
        for sent in (items, [*items, {"id": -1, "text": "x" * 2**20}]):  # too much for the store; for the spool
            assert_problem(server.client.put("/collections/load", json={"items": sent}), 503, "store_full", "full")
        assert unknown_ids(server, [0, 1, 2]) == [2]
        server.client.post("/collections/load/items", json={"items": items[2:3]}).raise_for_status()
        assert unknown_ids(server, [0, 1, 2]) == []
        assert ids_of(server.client.post("/rerank", json=FLOORS)) == FLOORS_IDS


def test_a_database_url_that_can_never_work_stops_the_start():
    with (
        pytest.raises(RuntimeError, match=r"(?s)status 3.*must look like"),
        running_server(database_url="mysql://host", **LEAN),
    ):
        pass


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["--workers", "0"], {}, "FAIRSLATE_WORKERS='0'"),
        ([], {"FAIRSLATE_MAX_K": "many"}, "FAIRSLATE_MAX_K='many'"),
        (["--data-dir", os.devnull], {}, f"--data-dir {os.devnull}"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, flags, variables, words):
    command = [PROGRAM, "serve", *flags]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True, timeout=60)
    assert run.returncode == 2
    (line,) = run.stderr.splitlines()
    assert words in line
