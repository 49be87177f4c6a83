"""clean: keep the traces worth learning from, and the others with their reasons."""

from collections import Counter
from functools import partial
from heapq import nlargest

import pyarrow.compute as pc

from stepsmith.cleaning.clean import Batch, BatchJudge, Judged, clean_traces
from stepsmith.cleaning.contamination import HeldOut
from stepsmith.distributed.bundles import Fetch, wrap
from stepsmith.distributed.pool import Work
from stepsmith.distributed.work import distributing
from stepsmith.models.carrying import carry
from stepsmith.models.settings import PromptedModel
from stepsmith.pipeline.fitting import LONGEST_MEASURED, Fit, StudentTokens
from stepsmith.pipeline.inputs import CleanInputs, Runtime
from stepsmith.pipeline.opening import open_graders, read_templated
from stepsmith.records import SPLITS, Problem, Trace
from stepsmith.tables import read_records, read_table, to_records, write_json, write_table
from stepsmith.workspace import Workspace


def _cleaning(inputs: CleanInputs, fitted: PromptedModel, held_out: HeldOut) -> Work[Batch, Judged]:
    student = carry(fitted, weights=False)
    bundles = {task: wrap(path) for task, path in inputs.graders.items()}

    def prepare(fetch: Fetch) -> BatchJudge:
        graders = open_graders({task: fetch(bundle) for task, bundle in bundles.items()})
        row_tokens = StudentTokens(student.arrive(fetch), inputs.reasoning).count
        return BatchJudge(held_out, inputs.clean, row_tokens, inputs.max_tokens, graders)

    return Work("Cleaning", prepare)


def run(workspace: Workspace) -> None:
    inputs = CleanInputs.read(workspace)
    train, validation, test = (read_records(workspace.problems(split), Problem) for split in SPLITS)
    traces, held_out, templated = read_table(workspace.traces), validation + test, read_templated(workspace)
    thinks = inputs.reasoning and traces["reasoning"].null_count < traces.num_rows and not inputs.student.endpoint
    tokens = StudentTokens(inputs.student, inputs.reasoning)
    fit = tokens.let_think() if thinks else Fit()
    with distributing(Runtime.read(workspace).cluster, traces.num_rows) as distributor:
        index = HeldOut(held_out, templated=templated)
        kept, rejected = clean_traces(
            traces,
            train,
            held_out,
            inputs.clean,
            row_tokens=tokens.count,
            max_tokens=inputs.max_tokens,
            graders=open_graders(inputs.graders),
            templated=templated,
            share_out=partial(distributor.map, _cleaning(inputs, tokens.student, index)) if distributor else None,
        )
    if kept.num_rows and not inputs.student.endpoint:
        longest = to_records(Trace, kept.take(pc.top_k_unstable(kept["row_tokens"], LONGEST_MEASURED)))
        texts = [trace.whole if inputs.reasoning else trace.text for trace in longest]
        fit = fit.model_copy(update={"max_tokens": tokens.limit(texts)})
    sized = [problem.solution for problem in held_out if problem.size and problem.solution]
    if sized and not inputs.student.endpoint:
        fit = fit.model_copy(update={"sized_tokens": tokens.limit(nlargest(LONGEST_MEASURED, sized, key=len))})
    write_json(workspace.fit, fit.model_dump())
    write_table(workspace.kept, kept)
    write_table(workspace.rejected, rejected)
    reasons = Counter(rejected["reason"].to_pylist()).most_common()
    print(f"Kept {kept.num_rows:,} traces" + "".join(f"; {reason}: {count:,}" for reason, count in reasons))
    if unverified := kept["verified"].to_pylist().count(False):
        print(f"{unverified:,} of those kept are unverified: they have no gold answer and no verifier")
