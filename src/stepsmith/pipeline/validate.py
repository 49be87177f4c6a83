"""validate: gate the training data. A failed gate stops the pipeline before anything trains."""

from stepsmith.errors import UserError
from stepsmith.gates.report import supersede_report
from stepsmith.gates.validate import validate
from stepsmith.pipeline.fitting import Fit, StudentTokens
from stepsmith.pipeline.inputs import ValidateInputs
from stepsmith.pipeline.opening import open_graders, read_templated
from stepsmith.records import SPLITS, Problem
from stepsmith.tables import read_records, read_table, write_json
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs, docs = ValidateInputs.read(workspace), workspace.reports / "gates"
    tokens = StudentTokens(Fit.read(workspace).student(inputs.student), inputs.reasoning)
    gate_report = validate(
        read_table(workspace.kept),
        read_table(workspace.rejected),
        {split: read_records(workspace.problems(split), Problem) for split in SPLITS},
        read_records(workspace.problems("examples"), Problem),
        inputs.gates,
        cleaning=inputs.clean,
        row_tokens=tokens.count,
        max_tokens=inputs.max_tokens,
        graders=open_graders(inputs.graders),
        temperatures=inputs.temperatures,
        probe_rows={split: read_table(workspace.probes(split)) for split in SPLITS},
        docs=docs,
        practised=read_records(workspace.problems("rl"), Problem),
        templated=read_templated(workspace),
        can_think=(lambda: bool(tokens.renderer.form.around_reasoning)) if inputs.trains_reasoning else None,
    )
    write_json(workspace.gate_report, gate_report.to_json())
    supersede_report(gate_report, workspace.reports / "index.html")
    if not gate_report.passed:
        raise UserError(
            f"{gate_report.explain()}\nNothing will be trained. Details: {docs / 'index.html'}\n"
            f"Rejected traces, each with its reason: {workspace.rejected}"
        )
    print(f"{gate_report.headline}: {docs / 'index.html'}")
