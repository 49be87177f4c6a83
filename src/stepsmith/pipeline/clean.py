"""clean: keep the traces worth learning from, and the others with their reasons."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from stepsmith.cleaning.clean import Batch, BatchJudge, Judged, clean_traces
from stepsmith.cleaning.contamination import HeldOut
from stepsmith.models.carrying import carry
from stepsmith.pipeline.inputs import CleanInputs, Runtime
from stepsmith.pipeline.opening import open_graders, row_counter
from stepsmith.records import SPLITS, Problem
from stepsmith.spreading.parcels import Fetch, wrap
from stepsmith.spreading.work import Work, spreading
from stepsmith.tables import read_records, read_table, write_table
from stepsmith.workspace import Workspace


def _cleaning(inputs: CleanInputs, held_out: Sequence[Problem]) -> Work[Batch, Judged]:
    student = carry(inputs.student, weights=False)
    parcels = {task: wrap(path) for task, path in inputs.graders.items()}

    def prepare(fetch: Fetch) -> BatchJudge:
        graders = open_graders({task: fetch(parcel) for task, parcel in parcels.items()})
        row_tokens = row_counter(student.arrive(fetch))
        return BatchJudge(HeldOut(held_out), inputs.clean, row_tokens, inputs.max_tokens, graders)

    return Work("Cleaning", prepare)


def run(workspace: Workspace) -> None:
    inputs = CleanInputs.read(workspace)
    train, validation, test = (read_records(workspace.problems(split), Problem) for split in SPLITS)
    traces, held_out = read_table(workspace.traces), validation + test
    with spreading(Runtime.read(workspace).cluster, traces.num_rows) as spread:
        kept, rejected = clean_traces(
            traces,
            train,
            held_out,
            inputs.clean,
            row_tokens=row_counter(inputs.student),
            max_tokens=inputs.max_tokens,
            graders=open_graders(inputs.graders),
            share_out=partial(spread.map, _cleaning(inputs, held_out)) if spread else None,
        )
    write_table(workspace.kept, kept)
    write_table(workspace.rejected, rejected)
    reasons = Counter(rejected["reason"].to_pylist()).most_common()
    print(f"Kept {kept.num_rows:,} traces" + "".join(f"; {reason}: {count:,}" for reason, count in reasons))
