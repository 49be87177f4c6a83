"""teach: every teacher's traces for the training problems."""

from collections import Counter
from collections.abc import Sequence

from stepsmith.cleaning.duplicates import find_duplicates
from stepsmith.cleaning.filters import Attempt, first_fault
from stepsmith.models.inference.sampling import most_prompt_tokens
from stepsmith.models.rendering import conversation
from stepsmith.pipeline.fitting import StudentTokens
from stepsmith.pipeline.inputs import TeachInputs
from stepsmith.pipeline.opening import open_graders, open_services
from stepsmith.pipeline.replay import replayed
from stepsmith.pipeline.responses import keep_responses
from stepsmith.records import BARE_STYLE, Problem, Trace
from stepsmith.tables import read_records, write_records
from stepsmith.teaching.teach import Screen, teach
from stepsmith.workspace import Workspace


def _screen(inputs: TeachInputs) -> Screen:
    if not (cleaning := inputs.cleaning):
        return Screen(lambda trace, problem: None, lambda trace, others: False)
    settings, student, graders = cleaning.clean, cleaning.student, open_graders(inputs.graders)
    row_tokens = StudentTokens(student, cleaning.reasoning).count

    def too_long(problem: Problem, text: str) -> bool:
        # No token is shorter than a byte, so most rows need no tokenizer.
        asked = most_prompt_tokens(conversation(problem, student.instruction, student.system))
        return asked + len(text.encode()) > cleaning.max_tokens < row_tokens([problem], [text])[0]

    def fault(trace: Trace, problem: Problem) -> str | None:
        if found := first_fault(Attempt.of(trace, problem, settings, graders)):
            return found[0]
        return "too_long" if "too_long" not in settings.skip and too_long(problem, trace.whole) else None

    def repeats(trace: Trace, others: Sequence[Trace]) -> bool:
        return any(find_duplicates(enumerate(each.whole for each in (*others, trace)), settings))

    return Screen(fault, repeats, graders)


def run(workspace: Workspace) -> None:
    inputs = TeachInputs.read(workspace)
    problems = {problem.id: problem for problem in read_records(workspace.problems("train"), Problem)}
    examples = read_records(workspace.problems("examples"), Problem)
    earlier = [trace for trace in replayed(inputs.replay)[1] if trace.problem_id in problems]
    taught = {trace.problem_id for trace in earlier}
    fresh = [problem for name, problem in problems.items() if name not in taught]
    with open_services(workspace) as services:
        traces = teach(inputs.teachers, fresh, examples, inputs.seed, _screen(inputs), services) + earlier
    write_records(workspace.traces, Trace, traces)
    keep_responses(workspace, "teach", services.cache)
    for teacher, count in Counter(trace.teacher for trace in traces).items():
        print(f"{teacher}: {count:,} traces")
    if bare := sorted({problems[trace.problem_id].task for trace in traces if trace.style == BARE_STYLE}):
        print(f"There is no solver for {', '.join(bare)}: those traces are bare answers. A model can teach the steps.")
