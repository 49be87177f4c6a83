import subprocess
import sys

import pytest
from pydantic import ValidationError

from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints.ledger import CapReached, Ledger, Spend
from stepsmith.models.inference.endpoints.settings import EndpointSettings

URL = "http://127.0.0.1:8000/v1"

RACER = """
import sys
from pathlib import Path
from stepsmith.models.inference.endpoints.ledger import CapReached, Ledger, Spend
from stepsmith.models.inference.endpoints.settings import EndpointSettings

settings = EndpointSettings(url=sys.argv[3], total_cap={"tokens": 200})
ledger = Ledger(Path(sys.argv[1]), sys.argv[2])
try:
    while ledger.reserve("lab", Spend(1, 0), settings):
        print("sent")
except CapReached:
    pass
"""


def test_a_run_cap_is_per_run_and_a_total_cap_spans_runs_but_not_endpoints(tmp_path):
    settings = EndpointSettings(url=URL, run_cap={"tokens": 10}, total_cap={"tokens": 15})
    path = tmp_path / "ledger.sqlite"
    Ledger(path, "first").reserve("lab", Spend(10, 0), settings)
    with pytest.raises(CapReached, match=r"run_cap\.tokens"):
        Ledger(path, "first").reserve("lab", Spend(1, 0), settings)
    Ledger(path, "second").reserve("lab", Spend(5, 0), settings)
    with pytest.raises(CapReached, match=r"total_cap\.tokens"):
        Ledger(path, "third").reserve("lab", Spend(1, 0), settings)
    Ledger(path, "first").reserve("hosted", Spend(10, 0), settings)
    assert Ledger(path, "second").spent("lab") == Spend(5, 0)


def test_spending_leaves_out_what_is_in_flight_and_refunds_are_exact(tmp_path):
    ledger, settings = Ledger(tmp_path / "ledger.sqlite", "run"), EndpointSettings(url=URL)
    refunded, known, unknown = (ledger.reserve("lab", Spend(100, 0.1), settings) for _ in range(3))
    assert ledger.spent("lab") == Spend(0, 0)
    ledger.settle(refunded, Spend(0, 0))
    ledger.settle(known, Spend(7, 0.2))
    ledger.settle(unknown, None)
    assert ledger.spent("lab") == Spend(107, 0.3)


def test_processes_that_race_share_one_cap(tmp_path):
    commands = [[sys.executable, "-c", RACER, tmp_path / "ledger.sqlite", f"run{n}", URL] for n in range(3)]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    assert sum(racer.communicate()[0].count("sent") for racer in racers) == 200
    assert [racer.returncode for racer in racers] == [0, 0, 0]


def test_a_damaged_ledger_is_named_rather_than_started_afresh(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database" * 100)
    with pytest.raises(UserError, match=r"ledger\.sqlite"):
        Ledger(tmp_path / "ledger.sqlite", "run")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": "127.0.0.1:8000"}, "expected an address"),
        ({"url": "http://me:sk-secret@127.0.0.1/v1"}, "no password"),
        ({"url": f"{URL}?key=sk-secret"}, "no password or query"),
        ({"url": URL, "key_env": "sk-secret"}, "key_env"),
        ({"url": URL, "key": "sk-secret"}, "key_env"),
        ({"url": URL, "run_cap": {"money": 5}}, "needs prompt_price"),
    ],
)
def test_unsafe_settings_are_refused_without_repeating_a_key(given, message):
    with pytest.raises(ValidationError, match=message) as raised:
        EndpointSettings(**given)
    assert "sk-secret" not in str(raised.value)
