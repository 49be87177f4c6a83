"""clean: keep the traces worth learning from, and the others with their reasons."""

from collections import Counter

from stepsmith.cleaning.clean import clean_traces
from stepsmith.pipeline.inputs import CleanInputs
from stepsmith.pipeline.opening import open_graders, row_counter
from stepsmith.records import SPLITS, Problem
from stepsmith.tables import read_records, read_table, write_table
from stepsmith.workspace import Workspace


def run(workspace: Workspace) -> None:
    inputs = CleanInputs.read(workspace)
    train, validation, test = (read_records(workspace.problems(split), Problem) for split in SPLITS)
    kept, rejected = clean_traces(
        read_table(workspace.traces),
        train,
        validation + test,
        inputs.clean,
        row_tokens=row_counter(inputs.student),
        max_tokens=inputs.max_tokens,
        graders=open_graders(inputs.graders),
    )
    write_table(workspace.kept, kept)
    write_table(workspace.rejected, rejected)
    reasons = Counter(rejected["reason"].to_pylist()).most_common()
    print(f"Kept {kept.num_rows:,} traces" + "".join(f"; {reason}: {count:,}" for reason, count in reasons))
