"""A policy's `record`, from a real server's files to the commands that replay them."""

import codecs
import json
import threading
from datetime import UTC
from pathlib import Path

import pytest

from fairslate.api.telemetry import recorder
from fairslate.domain.limits import Limits
from fairslate.offline.read.layout import Layout
from fairslate.offline.run.jobs import Inputs, open_job
from fairslate.offline.run.store import Store
from fairslate.service.samples import Sample
from tests.cli.commands import run
from tests.server import wait_until

CANDIDATES = [{"id": item, "score": 9 - item, "groups": ["tail" if item > 3 else "head"]} for item in range(6)]
POLICY = {"k": 2, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.3}]}


def lines_in(folder):
    return [line for path in folder.rglob("*.jsonl") for line in path.read_text().splitlines()]


def sample(number, policy="p", size=100):
    return Sample(policy, "2027-01-01", json.dumps({"n": number, "pad": "-" * size}).encode(), b"null")


def test_a_replay_gives_what_was_served(server):
    client, folder = server.client, server.data_dir / "recordings"
    client.put("/policies/recorded", json=POLICY | {"record": 1}).raise_for_status()
    client.put("/policies/unrecorded", json=POLICY).raise_for_status()
    request = {"policy": "recorded", "candidates": CANDIDATES}
    own = {"k": 3, "shown": [0], "constraints": [{"type": "exclude", "ids": [4]}]}
    assert client.post("/rerank", json=request | {"policy": "unrecorded"}).is_success
    assert client.post("/rerank", json=request | {"policy": "unrecorded", "record": 1}).status_code == 422
    assert client.post("/rerank", json=request | {"dry_run": True}).is_success
    assert client.post("/audit", json=request).is_success
    pretty = codecs.BOM_UTF8 + json.dumps(request, indent=1).encode()
    batch = {"defaults": request | {"k": 1}, "requests": [{}, {"candidates": CANDIDATES[:2]}]}
    answers = {
        "a": client.post("/rerank", content=pretty, headers={"x-request-id": "a"}).json(),
        "b": client.post("/rerank", json=request | own, headers={"x-request-id": "b"}).json(),
        "c": client.post("/rerank/batch", json=batch, headers={"x-request-id": "c"}).json()["responses"][0],
    }
    wait_until(lambda: len(lines_in(folder / "recorded")) == 4)
    assert not (folder / "unrecorded").exists()

    Path("old.json").write_text('{"policy": "recorded"}')
    Path("new.json").write_text('{"k": 2}')
    flags = folder / "recorded", "--data-dir", server.data_dir, "--policy", "old.json"
    served = [f"{key},{each['rank']},{each['id']},optimal" for key in answers for each in answers[key]["results"]]
    assert run("rerank", *flags).out.splitlines()[1:] == [*served, "c#2,,,infeasible"]
    Path("old.json").write_bytes(client.get("/policies/recorded").content)
    assert run("evaluate", "compare", *flags, "--policy", "new.json", "-o", "out.jsonl").status == 0
    old, new = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert (old["changed"], old["infeasible"], new["changed"], new["differ"]) == (3, 1, 0, 4)
    Path("clicks.csv").write_text("list_id,id\na,0\nc,0\nc,1\n")
    run("evaluate", "compare", *flags, "--policy", "new.json", "--relevance", "clicks.csv", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text().splitlines()[1])["ndcg"] == 1  # each at the k that it asked for
    assert "holds requests" in run("evaluate", "audit", *flags).err


def test_a_share_of_the_requests_is_kept(server):
    server.client.put("/policies/sampled", json=POLICY | {"record": 0.25}).raise_for_status()
    batch = {"defaults": {"policy": "sampled", "candidates": CANDIDATES}, "requests": [{}] * 400}
    server.client.post("/rerank/batch", json=batch).raise_for_status()
    wait_until(lambda: len(lines_in(server.data_dir / "recordings/sampled")) > 45)  # six deviations below the mean
    assert len(lines_in(server.data_dir / "recordings/sampled")) < 155


def test_the_oldest_requests_make_room_whoever_wrote_them():
    folder = Path("recordings")
    for turn in range(4):
        writer = recorder.Recorder(folder, 20_000)
        for number in range(60 * turn, 60 * turn + 60):
            writer.add(sample(number, f"policy{turn % 2}"), "id")
        writer.add(sample(-1, size=20_000), "id")
        writer.close()
        assert 10_000 < sum(path.stat().st_size for path in folder.rglob("*.jsonl")) <= 20_000
    kept = {json.loads(line)["request"]["n"] for line in lines_in(folder)}
    assert set(range(180, 240)) <= kept <= set(range(120, 240))


def test_a_stalled_disk_costs_samples_and_neither_time_nor_memory(monkeypatch):
    stalled, freed = threading.Event(), threading.Event()
    writer = recorder.Recorder(Path("recordings"), 10**6)
    write = writer._write
    monkeypatch.setattr(recorder, "MOST_PENDING_BYTES", 1300)
    monkeypatch.setattr(writer, "_write", lambda *lines: (stalled.set(), freed.wait(60), write(*lines)))
    writer.add(sample(0), "id")
    assert stalled.wait(60)
    for _ in range(100):
        writer.add(sample(1), "id")
    freed.set()
    writer.close()
    assert len(lines_in(Path("recordings"))) == 11


def test_a_folder_that_cannot_be_written_is_logged_once(caplog):
    Path("recordings").touch()
    writer = recorder.Recorder(Path("recordings"), 1000)
    for number in range(5):
        writer.add(sample(number), "id")
    writer.close()
    assert caplog.text.count("not being recorded") == 1


@pytest.mark.parametrize("name", ["scores.csv", "recorded"])
def test_lists_come_in_the_order_of_their_times(name):
    times = {"late": "2027-01-02", "early": "2027-01-01T03:00:00+02:00", "middle": "1798772400"}
    rows = [f"{key},{item},1,{time}" for key, time in times.items() for item in "ab"]
    Path("scores.csv").write_text("\n".join(["list_id,id,score,time", *rows]))
    Path("recorded").mkdir()
    for key, time in times.items():
        line = json.dumps({"time": time, "id": key, "request": {"candidates": CANDIDATES}})
        Path(f"recorded/{key}.jsonl").write_text(f"{line}\n{line[:30]}")  # the last is still being written
    Path("policy.json").write_text('{"k": 1}')
    inputs = Inputs(Path(name), [Path("policy.json")], None, lambda _: Layout(), Store(Path()), Limits())
    with open_job(inputs, by_time=True) as job:
        (entries,) = job.map(lambda reranker, chunk: list(reranker.entries(chunk)), 1)
    assert [(entry.list_id, entry.time.astimezone(UTC).hour) for entry in entries] == [
        ("early", 1),
        ("middle", 3),
        ("late", 0),
    ]
