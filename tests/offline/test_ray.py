"""The example in docs/python.md, on a local Ray that talks to nothing but loopback."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fairslate

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use 127.0.0.1, and look for no route to the outside
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, workers would install the project again
}
START = """
import sys
import ray
from ray._private.node import Node

# Even with the dashboard and usage statistics off, this process would ask cloud metadata addresses where it is.
assert hasattr(Node, "start_api_server")
Node.start_api_server = lambda *_, **__: None
ray.init(
    address="local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
    object_store_memory=100 * 2**20, _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1],
)
assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
ray.data.DataContext.get_current().default_hash_shuffle_parallelism = 4  # not 200 partitions for 12 lists
"""


def test_the_example_gives_what_one_process_gives(tmp_path):
    scores = np.random.default_rng(0).random((12, 8)) - np.arange(8) / 8  # no ties, as Ray may reorder the rows
    rows = [
        {"list_id": user, "id": f"{item:03}", "score": score, "groups": ["tail"] if tail else []}
        for (item, user), score in np.ndenumerate(scores.T)
        for tail in [item > 5 and user != 3]
    ]
    table = pa.Table.from_pylist(rows)
    (tmp_path / "scores").mkdir()
    for number, half in enumerate([table[:50], table[50:]]):
        pq.write_table(half, tmp_path / "scores" / f"{number}.parquet")
    policy = {"k": 3, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.25}]}
    expected = fairslate.rerank_frame(table, policy)

    example = re.search(r"```python\n(import ray\n.*?)```", PAGE.read_text(), re.DOTALL)[1]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    with tempfile.TemporaryDirectory() as short_path:  # Ray's socket paths must be short
        ran = subprocess.run(
            [sys.executable, "-c", START + example, short_path],
            cwd=tmp_path,
            env=inherited | LOOPBACK_ONLY,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert ran.returncode == 0, ran.stderr
    order = [("list_id", "ascending"), ("rank", "ascending")]
    assert pq.read_table(tmp_path / "lists").sort_by(order).to_pylist() == expected.to_pylist()
    assert "infeasible" in expected["status"].to_pylist()
