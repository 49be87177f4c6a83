"""teach: every teacher's traces for the training problems."""

from collections import Counter

from stepsmith.pipeline.inputs import TeachInputs
from stepsmith.pipeline.opening import open_graders, open_services
from stepsmith.pipeline.replay import replayed
from stepsmith.pipeline.responses import keep_responses
from stepsmith.records import Problem, Trace
from stepsmith.tables import read_records, write_records
from stepsmith.teaching.teach import teach
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs = TeachInputs.read(workspace)
    problems = {problem.id: problem for problem in read_records(workspace.problems("train"), Problem)}
    examples = read_records(workspace.problems("examples"), Problem)
    earlier = [trace for trace in replayed(inputs.replay)[1] if trace.problem_id in problems]
    taught = {trace.problem_id for trace in earlier}
    fresh = [problem for name, problem in problems.items() if name not in taught]
    with open_services(workspace) as services:
        traces = teach(inputs.teachers, fresh, examples, inputs.seed, open_graders(inputs.graders), services) + earlier
    write_records(workspace.traces, Trace, traces)
    keep_responses(workspace, "teach", services.cache)
    for teacher, count in Counter(trace.teacher for trace in traces).items():
        print(f"{teacher}: {count:,} traces")
