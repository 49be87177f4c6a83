"""What a flow run's page shows, as Markdown artifacts."""

import re
from collections.abc import Mapping
from shlex import quote

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from stepsmith.experiments.series import Findings
from stepsmith.pipeline.report import publish_run, read_outcome
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.outcome import Rows, compute_metrics
from stepsmith.reporting.summary import funnel, gate_rows, tables
from stepsmith.tables import read_json, read_table
from stepsmith.tracking.addresses import mlflow_page
from stepsmith.tracking.store import TrackingUnavailable
from stepsmith.workspace import Workspace


def as_markdown(text: object) -> str:
    """`text` on one line, with nothing in it that Markdown or HTML would act on."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def _table(rows: Rows) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[as_markdown(row.get(column, "")) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [map(as_markdown, columns), ["---"] * len(columns), *cells])


def _show(key: str, summary: str, paragraphs: list[str], found: Mapping[str, Rows]) -> None:
    parts = [*paragraphs, *(f"## {as_markdown(title)}\n\n{_table(rows)}" for title, rows in found.items() if rows)]
    create_markdown_artifact("\n\n".join(parts), key=key, description=as_markdown(summary))


def _whose(workspace: Workspace) -> str:
    """Tells apart the runs of a series."""
    return f"{made.name}: " if (made := workspace.derivation) else ""


def show_data(workspace: Workspace) -> None:
    """The cleaning funnel and the gates, with the rows at fault if any failed."""
    gates = read_json(workspace.gate_report)["gates"]
    kept, rejected = read_table(workspace.kept), read_table(workspace.rejected)
    failed = [gate for gate in gates if not gate["passed"]]
    enforced = sum(gate["enforced"] for gate in gates)
    result = f"{len(failed)} of {enforced} gates failed" if failed else f"all {enforced} gates passed"
    summary = f"{kept.num_rows:,} of {kept.num_rows + rejected.num_rows:,} traces were kept, and {result}."
    found = {
        "Cleaning funnel": funnel(kept, rejected),
        "At fault": [{"gate": gate["name"], "row": row} for gate in failed for row in gate["rows"]],
        "Gates": gate_rows(gates),
    }
    _show("funnel-and-gates", _whose(workspace) + summary, [], found)


def show_scores(workspace: Workspace) -> None:
    """The scores, with links to the MLflow run and the report."""
    outcome, log = read_outcome(workspace), get_run_logger()
    metrics = compute_metrics(outcome)
    # A report that came from DVC's cache has printed no path.
    log.info("This run's report: %s", workspace.reports / "index.html")
    try:
        # A report that came from DVC's cache has published nothing.
        route = publish_run(workspace)
        run, report = mlflow_page(route), mlflow_page(f"{route}/artifacts/reports/index.html")
        links = f"[Open the MLflow run]({run}) · [Open the report]({report})"
        log.info("MLflow run: %s", run)
    except TrackingUnavailable as error:
        links = as_markdown(f"{error}. `stepsmith publish` tries again.")
        log.warning("%s", error)
    notes = [*cautions(outcome, metrics), f"The report's file is {workspace.reports / 'index.html'}"]
    if _whose(workspace):
        notes.append(f"To reproduce this run: cd {quote(str(workspace.root))} && dvc repro")
    paragraphs = [links, "\n".join(f"- {as_markdown(note)}" for note in notes)]
    found = {f"{title}, with 95% intervals": rows for title, rows in tables(outcome, metrics).items()}
    _show("scores", _whose(workspace) + conclusion(outcome, metrics), paragraphs, found)


def conclusion_of(workspace: Workspace) -> str:
    outcome = read_outcome(workspace)
    return conclusion(outcome, compute_metrics(outcome))


def show_findings(findings: Findings) -> None:
    """What a sweep or a series of rounds ends in."""
    _show("findings", findings.conclusion, [as_markdown(f"Saved in {findings.folder}")], findings.tables)
