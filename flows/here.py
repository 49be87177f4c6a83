"""The workspace that holds these flows. Import this before Prefect, which reads its settings as it loads."""

from stepsmith.orchestration import settle

WORKSPACE = settle(__file__)
