"""`stepsmith ui`, and the parts from which a workspace's Prefect flows are made."""

PREFECT_PORT = 4200
