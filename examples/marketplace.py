"""Load a made-up marketplace, sign contracts of one minute, and send that minute's traffic.

Start `fairslate serve`, run `python examples/marketplace.py [URL] [SECONDS]`, and watch URL/#contracts.
"""

import os
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np

import fairslate

url = sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8000"
seconds = float(sys.argv[2]) if sys.argv[2:] else 60
client = fairslate.Client(url, api_key=os.environ.get("FAIRSLATE_ADMIN_KEY"))
random = np.random.default_rng(0)

SELLERS = {"alder": 600, "elm": 500, "oak": 400, "birch": 200, "cedar": 200, "hazel": 96, "yew": 4}  # their items
sellers = np.repeat(list(SELLERS), list(SELLERS.values()))
quality = random.normal(size=len(sellers)) + (sellers == "alder") - 0.5 * np.isin(sellers, ["birch", "cedar"])
items = [
    {"id": item, "attributes": {"seller": str(seller)}, "groups": ["new"] if item % 250 == 7 else []}
    for item, seller in enumerate(sellers)
]
client.put_collection("market", items)
client.put_policy("market", {"k": 10, "collection": "market", "report_by": ["seller"]})

start = datetime.now(UTC)
period = {"policies": ["market"], "start": start, "end": start + timedelta(seconds=seconds)}
contracts = {
    "small-sellers": {"type": "ME", "groups": ["seller=birch", "seller=cedar"], "alpha": 0.08},
    "hazel-campaign": {"type": "count", "groups": ["seller=hazel"], "min": round(60 * seconds)},
    "launches": {"type": "count", "groups": ["new"], "each": "id", "min": round(seconds)},
    "alder-cap": {"type": "max_exposure", "groups": ["seller=alder"], "alpha": 0.4},
    "yew-oversold": {"type": "ME", "groups": ["seller=yew"], "alpha": 0.1},
}
for name, rule in contracts.items():
    client.put_contract(name, rule | period)

print(f"Sending {seconds:g} s of traffic; watch {url}/#contracts")
while datetime.now(UTC) < period["end"]:
    ids = random.choice(len(items), 100, replace=False)
    client.rerank({"ids": ids, "scores": quality[ids] + random.normal(size=100)}, policy="market")
    time.sleep(0.007)

print(f"{'contract':16}{'group':16}{'promised':>10}{'delivered':>11}  status")
for name in contracts:
    for each in client.get_contract(name)["accounts"]:
        print(f"{name:16}{each['group']:16}{each['promised']:10.4g}{each['delivered']:11.4g}  {each['status']}")
