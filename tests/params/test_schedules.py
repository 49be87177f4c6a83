import subprocess
import sys

import pytest

from stepsmith.errors import UserError
from stepsmith.params.series import Schedule
from stepsmith.settings import checked


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cron": "every night"}, "cron: 'every night' needs five fields"),
        ({"cron": "0 0 2 * * *"}, "needs five fields"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 0 30 2 *"}, "bad day-of-month"),
        ({"timezone": "Europe/Berlinn"}, "timezone: .* the nearest is 'Europe/Berlin'"),
        ({"flow": "sweep", "promote": True}, "are for the pipeline flow"),
        ({"flow": "improve", "overrides": {"seed": 1}}, "are for the pipeline flow"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(given, words):
    with pytest.raises(UserError, match=words):
        checked(Schedule, {"cron": "0 2 * * *"} | given, "params.yaml")


def test_checking_a_schedule_does_not_load_prefect():
    code = (
        "import sys; from stepsmith.params.series import Schedule;"
        "Schedule(cron='*/15 8-18 * * mon-fri', timezone='Asia/Tokyo'); assert 'prefect' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
