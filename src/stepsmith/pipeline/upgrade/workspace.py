"""Upgrading a workspace: its files, and its records of what has been paid for."""

from stepsmith.errors import UserError
from stepsmith.models.inference.endpoints.ledger import Ledger
from stepsmith.params import load_params
from stepsmith.pipeline.inputs import Runtime
from stepsmith.pipeline.plan import foresee
from stepsmith.pipeline.upgrade.files import steps_for_flows, upgrade_files
from stepsmith.tables import read_json
from stepsmith.teaching.asking import orders
from stepsmith.tracking.store import tracks
from stepsmith.tracking.upgrade import upgrade_store
from stepsmith.workspace import Workspace, is_outdated


def upgrade(workspace: Workspace) -> list[str]:
    """What was done and what is left to the user, in words."""
    outdated, done = is_outdated(workspace.root), upgrade_files(workspace)
    if outdated and workspace.ledger.is_file():
        done.append(_note_purchases(workspace))
    done += steps_for_flows(workspace)
    if not tracks(workspace.mlruns):
        return done
    try:
        return done + upgrade_store(workspace.mlruns, load_params(workspace.params).tracking)
    except UserError as error:
        raise type(error)("\n".join([*done, f"MLflow is not upgraded yet, so run this again: {error}"])) from error


def _note_purchases(workspace: Workspace) -> str:
    try:
        foreseen = foresee(workspace)
    except UserError as error:
        return f"The next run will note which requests are paid for, since params.yaml cannot run now: {error}"
    foreseen.services.purchases.note(orders(foreseen.askers), check=False)
    if (runtime := workspace.resolved("runtime")).is_file():
        Ledger(workspace.ledger, foreseen.resolved[Runtime].run).take_over(read_json(runtime)["run"])
    return "Noted which requests are paid for, and what the last run has spent towards `run_cap`."
