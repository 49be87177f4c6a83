"""The endpoint sampler against a server of fixed latency, as a share of the ideal rate.

There is no peer: the value is measured / ideal, and the target is 0.95. The clock runs from the first
request to the last completion, so connecting and draining count. Caps are on, so every attempt is
reserved on disk. The server has a process of its own, on the same machine.
"""

import multiprocessing
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from bench._fake_endpoint import FakeEndpoint
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.models.inference.endpoints.sampler import EndpointSampler
from stepsmith.models.inference.endpoints.settings import Cap, EndpointSettings
from stepsmith.models.inference.sampling import Backlog, Message, Request, Stop

CONCURRENCY, LATENCY, WAVES = 256, 1.0, 20
TRACE = "Each box holds 12 pens, so 4 boxes hold 4 * 12 = 48 pens.\n" * 16 + "#### Final Answer : 48\n"


def _serve(pipe: Connection) -> None:
    with FakeEndpoint(lambda body: TRACE, latency=LATENCY) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send(server.most_at_once)


def run() -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(theirs,), daemon=True)
    server.start()
    settings = EndpointSettings(
        url=ours.recv(), concurrency=CONCURRENCY, prompt_price=1, completion_price=4, run_cap=Cap(money=100)
    )
    messages = (Message("user", "How many pens are in 4 boxes of 12? " * 20),)
    requests = (Request(f"p{n}", messages, 0, n, 0.7, 512, stop=Stop("number")) for n in range(CONCURRENCY * WAVES))
    with tempfile.TemporaryDirectory() as folder:
        sampler = EndpointSampler("fake", "fake", settings, Ledger(Path(folder) / "ledger.sqlite", "bench"))
        start, cpu = time.perf_counter(), time.process_time()
        count = sum(1 for _ in sampler.sample(Backlog(requests).pull))
        rate, cpu = count / (time.perf_counter() - start), time.process_time() - cpu
    ours.send("done")
    ideal = CONCURRENCY / LATENCY
    print(f"{count:,} requests of {LATENCY:g} s, at most {ours.recv()} at once")
    print(f"{rate:.1f} a second of an ideal {ideal:.0f}; {1000 * cpu / count:.2f} ms of CPU each")
    server.join()
    return {"share_of_ideal": rate / ideal}
