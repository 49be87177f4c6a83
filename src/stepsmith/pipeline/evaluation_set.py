"""What the two evaluation stages share: the evaluation set, read from the workspace."""

from stepsmith.evaluation.evaluate import EvaluationSet, Probes
from stepsmith.hashing import digest, digest_path
from stepsmith.pipeline.inputs import EvaluateInputs
from stepsmith.pipeline.opening import open_graders
from stepsmith.records import Problem
from stepsmith.tables import read_records, read_table
from stepsmith.workspace import Workspace


def read_evaluation_set(workspace: Workspace, inputs: EvaluateInputs) -> EvaluationSet:
    rows, answers = workspace.probes(inputs.split), workspace.probes("answers")
    as_text = [p for p in read_records(workspace.probes("text"), Problem) if p.split == inputs.split]
    key = digest(digest_path(rows), digest_path(answers), inputs.code)
    probes = Probes(read_table(rows), read_table(answers), as_text, key)
    return EvaluationSet(
        problems=read_records(workspace.problems(inputs.split), Problem),
        methods=inputs.methods,
        examples=read_records(workspace.problems("examples"), Problem),
        graders=open_graders(inputs.graders),
        probes=probes if probes.rows.num_rows else None,
        seed=inputs.seed,
    )
