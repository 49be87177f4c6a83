"""The workspace that holds these flows. Import this before Prefect, which reads its settings as it loads."""

from stepsmith.orchestration.home import settle

WORKSPACE = settle(__file__)
