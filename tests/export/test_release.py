import json
import os
import shutil
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from stepsmith.importing.loading import load_file
from stepsmith.models.rendering import conversation
from stepsmith.models.settings import INSTRUCTION, PromptedModel
from stepsmith.models.tokenizer import load_renderer
from stepsmith.pipeline.inputs import TrainInputs
from stepsmith.records import Problem, Trace
from stepsmith.tables import read_json, read_records, write_json

PROBLEM = Problem("p", "t", "test", 1, "What is 2 + 3?", "5", "number", "f")


def test_a_bare_question_gets_the_trained_prompt_and_ours_gets_it_once(run, cli):
    assert cli("export", "out").exit_code == 0
    asked = conversation(PROBLEM, INSTRUCTION)
    (trained,) = load_renderer(TrainInputs.read(run).student).prompt_ids([asked])
    bare = [{"role": "user", "content": PROBLEM.question}]
    tokenizer = AutoTokenizer.from_pretrained("out/model")
    assert tokenizer.apply_chat_template(bare, add_generation_prompt=True)["input_ids"] == trained
    ours = load_renderer(PromptedModel(model="out/model"))
    assert ours.prompt_ids([asked]) == [trained]
    assert INSTRUCTION not in ours.prompt(conversation(PROBLEM, "Be brief."))
    again = {text for problem in load_file(Path("out/traces/train.parquet")) for text in problem.references}
    assert again == {trace.whole for trace in read_records(run.kept, Trace)}


def test_an_export_onto_a_base_that_has_changed_is_refused(run, cli, tiny_folder):
    report = read_json(run.resolved("report"))
    report["params"]["student"]["model"] = str(shutil.copytree(tiny_folder, "base"))
    write_json(run.resolved("report"), report)
    assert cli("export", "before").exit_code == 0
    with Path("base/model.safetensors").open("r+b") as weights:
        weights.seek(-4, os.SEEK_END)
        weights.write(b"\1\2\3\4")
    refused = cli("export", "after")
    assert (refused.exit_code, "base has changed since" in refused.output) == (1, True)
    assert not Path("after").exists()


def test_without_the_converter_nothing_is_written_and_the_message_says_where_it_is(run, cli):
    refused = cli("export", "out", "--gguf", "--llama-cpp", ".")
    assert (refused.exit_code, "git clone" in refused.output, Path("out").exists()) == (1, True, False)


def test_a_conversion_that_fails_leaves_nothing_in_the_way(run, cli):
    Path("convert_hf_to_gguf.py").write_text("raise SystemExit('No such architecture')")
    failed = cli("export", "out", "--gguf", "--llama-cpp", ".")
    assert (failed.exit_code, "No such architecture" in failed.output, list(Path("out").iterdir())) == (1, True, [])


@pytest.mark.slow
@pytest.mark.skipif("LLAMA_CPP_DIR" not in os.environ, reason="LLAMA_CPP_DIR does not name llama.cpp's source")
def test_llama_cpps_converter_writes_a_gguf_file_that_holds_the_instruction(run, cli):
    assert cli("export", "out", "--gguf").exit_code == 0
    written = Path("out/gguf/model.gguf").read_bytes()
    assert written.startswith(b"GGUF")
    assert Path("out/model/chat_template.jinja").read_bytes() in written
    modelfile = Path("out/gguf/Modelfile").read_text()
    assert json.dumps(INSTRUCTION)[1:-1] in modelfile
    assert 'PARAMETER stop "<|im_end|>"' in modelfile
