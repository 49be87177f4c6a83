import pytest

from stepsmith.tracking.addresses import mlflow_page


@pytest.mark.parametrize(
    ("uri", "page"),
    [
        ("", "http://127.0.0.1:5001/"),
        ("postgresql://me:secret@db.invalid/mlflow", "http://127.0.0.1:5001/"),
        ("https://me:secret@team.invalid/mlflow/", "https://team.invalid/mlflow/"),
    ],
)
def test_links_lead_to_the_mlflow_that_shows_the_store_and_hold_no_password(monkeypatch, uri, page):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("STEPSMITH_MLFLOW_PORT", "5001")
    assert mlflow_page("#/experiments") == f"{page}#/experiments?workflowType=machine_learning"
