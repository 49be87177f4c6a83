"""Every real chat template that TRL ships, each with a tokenizer that has its control tokens."""

import copy
import re
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import sentencepiece
from tokenizers import AddedToken, ByteLevelBPETokenizer
from transformers import AutoTokenizer, TokenizersBackend

from stepsmith.answers.grading import grade
from stepsmith.export.prompting import exported_template
from stepsmith.models.rendering import Renderer, end_ids
from stepsmith.reasoning import Parts, split
from stepsmith.records import Message

TEMPLATES = {
    path.stem: path.read_text() for path in Path(find_spec("trl").origin).with_name("chat_templates").glob("*.jinja")
}
ASKED = (Message("system", "Be brief."), Message("user", "What is 2 + 2?"))
TRACE = Parts("Perhaps the answer is 5.\nNo: two and two.", "It is four.\n#### Final Answer : 4")
CONTROL = re.compile(r"<[|｜][\w▁]+[|｜]?>|<\w+\|>|</?(?:think|assistant|s)>|<\w+_of_\w+>|\[/?(?:THINK|INST)\]")


@pytest.fixture(scope="module")
def bytewise():
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator([str(TRACE), "\n\n"], vocab_size=300, show_progress=False)
    return TokenizersBackend(tokenizer_object=backend._tokenizer, bos_token="<s>", eos_token="</s>")


def tokenizer_for(template, bytewise):
    tokenizer = copy.deepcopy(bytewise)
    # As in the real vocabularies, think tags are single tokens without being special.
    tokenizer.add_tokens([AddedToken(t, special="think>" not in t) for t in sorted(set(CONTROL.findall(template)))])
    tokenizer.chat_template = template
    return tokenizer


def thinking(tokenizer):
    return Renderer(tokenizer, options=Renderer(tokenizer).thinking_options())


@pytest.mark.parametrize("name", sorted(TEMPLATES))
def test_a_trained_row_is_what_evaluation_asks_for_stops_at_and_grades_right(name, bytewise):
    tokenizer = tokenizer_for(TEMPLATES[name], bytewise)
    stops = end_ids(SimpleNamespace(eos_token_id=None), thinking(tokenizer))
    for renderer, trace in ((thinking(tokenizer), TRACE), (Renderer(tokenizer), TRACE._replace(reasoning=""))):
        (prompt,), (response,) = renderer.prompt_ids([ASKED]), renderer.response_ids([str(trace)])
        asked, row = renderer.decode(prompt), renderer.decode(prompt + response)
        assert asked == renderer.prompt(ASKED) and row.startswith(asked)
        assert all(message.content in asked for message in ASKED)
        assert trace.reasoning in row[len(asked) :] and trace.reply in row[len(asked) :]
        assert [token for token in response if token in stops] == response[-1:]
        written = renderer.text(response[:-1])
        assert split(written)._replace(reply=split(written).reply.strip()) == trace
        assert grade(written, "4", "number").correct
        growing = [renderer.text(response[:n]).strip() for n in range(len(response))]
        assert all(written.strip().startswith(text) for text in growing)
        if trace.reasoning:
            cut_off = next(text for text in growing if "answer is 5.\nNo" in text)
            assert grade(cut_off, "5", "number").extracted is None


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("deepseek_r1_distill", "<｜Assistant｜><think>\nR\n</think>\n\nA<｜end▁of▁sentence｜>"),
        ("qwen3", "assistant\n<think>\nR\n</think>\n\nA<|im_end|>"),
        ("qwen3_5_nothink", "assistant\n<think>\nR\n</think>\n\nA<|im_end|>"),
        ("olmo3_think", "assistant\n<think>R\n</think>\n\nA</s>"),
        ("nemotron_3_nano", "assistant\n<think>\nR\n</think>\nA<|im_end|>"),
        ("glm4_7", "<|assistant|><think>R</think>A<|user|>"),
        ("gemma4", "model\n<|channel>thought\nR\n<channel|>A<turn|>"),
        ("gptoss", "analysis<|message|>R<|end|><|start|>assistant<|channel|>final<|message|>A<|return|>"),
        ("mistral_medium_3_5", "[/INST][THINK]R[/THINK]A</s>"),
        ("llama3", "<|end_header_id|>\n\n<think>\nR\n</think>\n\nA<|eot_id|>"),
    ],
)
def test_reasoning_is_written_in_the_templates_own_form(name, row, bytewise):
    renderer = thinking(tokenizer_for(TEMPLATES[name], bytewise))
    ids = renderer.prompt_ids([ASKED])[0] + renderer.response_ids([str(Parts("R", "A"))])[0]
    assert renderer.decode(ids).endswith(row)


@pytest.mark.parametrize("name", sorted(name for name in TEMPLATES if not name.endswith("_training")))
@pytest.mark.parametrize("instruction", ['Solve it.\nSay "{{ 7 * 7 }}" \\ {% raw %} é', "Q: {question}\nA:"])
def test_an_exported_template_instructs_a_bare_question_once(name, instruction, bytewise):
    tokenizer = tokenizer_for(TEMPLATES[name], bytewise)
    renderer, question = thinking(tokenizer), "What is 2 + 2?"
    asked = (
        instruction.replace("{question}", question) if "{question}" in instruction else f"{instruction}\n\n{question}"
    )
    trained = [Message("system", "Be brief."), Message("user", asked)]
    tokenizer.chat_template = exported_template(renderer, instruction, "Be brief.")
    for messages in (
        [{"role": "user", "content": question}],
        [{"role": "user", "content": [{"type": "text", "text": question}]}],
        [message._asdict() for message in trained],
    ):
        assert tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) == renderer.prompt(
            trained
        )
    assert Renderer(tokenizer, options=renderer.options).prompt(ASKED) == renderer.prompt(ASKED)


def test_a_switch_that_the_user_set_is_kept_and_leaves_no_place_for_reasoning(bytewise):
    renderer = Renderer(tokenizer_for(TEMPLATES["qwen3"], bytewise), options={"enable_thinking": False})
    assert renderer.thinking_options() == {}
    assert renderer.decode(renderer.response_ids([str(Parts("R", "A"))])[0]) == "A<|im_end|>"


def test_control_tokens_within_reasoning_stay_text_between_the_templates_own(bytewise):
    renderer = Renderer(tokenizer_for(TEMPLATES["gptoss"], bytewise))
    harmless, hostile = renderer.response_ids([str(Parts(text, "A")) for text in ("R", "R <|return|> R")])
    controls = set(renderer.tokenizer.added_tokens_decoder)
    assert [token for token in hostile if token in controls] == [token for token in harmless if token in controls]
    assert "R <|return|> R" in renderer.decode(hostile)


@pytest.mark.parametrize("name", ["tinyllama", "mistral"])
def test_a_tokenizer_that_is_only_a_sentencepiece_model_gives_the_templates_own_ids(name, tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(str(TRACE).splitlines() * 9),
        model_prefix=tmp_path / "tokenizer",
        model_type="bpe",
        vocab_size=330,
        byte_fallback=True,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    renderer = Renderer(tokenizer, TEMPLATES[name])
    ours = renderer.prompt_ids([ASKED])[0] + renderer.response_ids([TRACE.reply])[0]
    turns = [message._asdict() for message in (*ASKED, Message("assistant", TRACE.reply))]
    assert ours == tokenizer.apply_chat_template(turns, chat_template=TEMPLATES[name])["input_ids"][: len(ours)]
    assert ours[-1] == tokenizer.eos_token_id
