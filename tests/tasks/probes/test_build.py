import json
import re
from itertools import chain, combinations
from math import log2
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from stepsmith import hub
from stepsmith.errors import UserError
from stepsmith.records import SPLITS
from stepsmith.tasks.generation import fingerprint_of, split_of
from stepsmith.tasks.probes.build import build_rows, draw_instances, vocabulary_for
from stepsmith.tasks.probes.families import FAMILIES
from stepsmith.tasks.probes.ladder import CARD_SEED, CARD_TOKENIZER, ladder
from stepsmith.tasks.probes.loading import check_rows
from stepsmith.tasks.probes.rows import answer_spans
from stepsmith.tasks.probes.vocabulary import MARKERS, load_tokenizer

each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(scope="module")
def folder(tokenizer):
    return hub.download(tokenizer.name_or_path)


def answer_from(words, query):
    """The answer that the facts in `words` give, worked out without the library."""
    facts = [fact.split() for fact in " ".join(words).split(".")[:-1]]
    match query.split()[1:]:
        case ["eval" | "sub" | "match" as task, *digits]:
            source = "".join(facts[0]).translate(str.maketrans("[]{}", "()()"))
            opened, spans = [], []
            for position, atom in enumerate(source):
                if atom == "(":
                    opened.append(position)
                elif atom == ")":
                    spans.append((opened.pop(), position))
            if task == "match":
                return " ".join(str(dict(spans)[int("".join(digits))]))
            asked = [spans[int(index)] for index in digits[::2] or [-1]]
            return " ".join(".".join(str(eval(source[start : end + 1])) for start, end in asked))
        case ["color", *subjects]:
            known = {f[5]: f[4] for f in facts if len(f) == 8} or {f[0]: f[2] for f in facts if "color" in f}
        case ["who", "place", *subjects]:
            known = {f[2]: f[0] for f in facts if f[1] == "place"}
        case ["friend", "place", *subjects]:
            places = {f[0]: f[2] for f in facts if f[1] == "place"}
            known = {f[0]: places[f[2]] for f in facts if f[1] == "friend" and f[2] in places}
        case subjects:
            known = {f[1]: f[3] for f in facts}
    return " ".join(known.get(subject, "?") for subject in subjects)


@each_family
def test_rows_are_laid_out_as_the_card_says(family, folder, tokenizer):
    table = build_rows(family, folder, {256: 30, 8192: 2})
    check_rows(table, "built")
    for row, (before, answer) in zip(table.to_pylist(), answer_spans(table), strict=True):
        ids = row["input_ids"]
        words = [word.strip() for word in tokenizer.batch_decode([[token] for token in ids])]
        assert " ".join(words) == row["text"] == f"{row['context']} {row['query']} A {row['answer']} END"
        assert row["attention_mask"] == [1] * row["seq_len"]
        assert answer == [label for label in row["labels"] if label != -100]
        assert before + answer == ids[:-1]
        assert row["rung"] == f"seq{len(ids)}"


@each_family
def test_the_evidence_ends_with_the_last_queried_fact(family, folder):
    for row in (
        build_rows(family, folder, {256: 60, 32768: 2}).select(["text", "query", "answer", "evidence_end"]).to_pylist()
    ):
        evidence = row["text"].split()[: row["evidence_end"] + 1]
        assert evidence[-1] == "."
        assert answer_from(evidence, row["query"]) == row["answer"]
        if family == "arith":
            assert evidence.count(".") == 1
        else:
            assert answer_from(evidence[:-1], row["query"]) != row["answer"]


@pytest.mark.parametrize(("family", "usual"), [("arith", 4), ("bits", 16), ("bind", 32), ("props", 8)])
def test_scaled_rows_gain_facts_with_length_and_fixed_rows_do_not(family, usual, folder):
    drawn = draw_instances(family, vocabulary_for(family, folder), "test", dict.fromkeys(ladder("full", "test"), 2), 0)
    facts = {"fixed": [], "scaled": []}
    for instance in drawn:
        facts[instance.variant].append(len(instance.atoms.facts) / usual)
    assert facts == {"fixed": [1] * 5, "scaled": [1, 2, 4, 8, 16]}


def test_prizes_count_the_candidates(folder):
    prizes = {}
    for family in FAMILIES:
        for row in build_rows(family, folder, {1024: 40}).select(["task", "answer", "prize_bits"]).to_pylist():
            values = {"subexpr": row["answer"].count(".") + 1, "match": 1}.get(row["task"], len(row["answer"].split()))
            prizes.setdefault((family, row["task"]), set()).add(round(2 ** (row["prize_bits"] / values), 6))
    assert prizes == {
        ("arith", "eval"): {10},
        ("arith", "subexpr"): {199},
        ("arith", "match"): {1024},
        ("bits", "recall"): {32},
        ("bind", "colour"): {16},
        ("bind", "who"): {8},
        ("bind", "friend_place"): {8},
        ("props", "colour"): {16},
    }


def test_the_full_arith_build_has_the_cards_figures(folder):
    vocabulary = vocabulary_for("arith", folder)
    drawn = [d for s in SPLITS for d in draw_instances("arith", vocabulary, s, ladder("full", s), CARD_SEED)]
    assert [sum(ladder("full", split).values()) for split in SPLITS] == [8448, 896, 896]
    assert len({"".join(d.atoms.facts[0]).translate(str.maketrans("[]{}", "()()")) for d in drawn}) == 10240
    assert 12.7 < fmean(d.atoms.prize_bits for d in drawn) < 13.5
    assert max(d.atoms.prize_bits for d in drawn) == pytest.approx(4 * log2(199))
    for task, rows in {"eval": 2037, "subexpr": 5175, "match": 3028}.items():
        assert fmean(d.atoms.task == task for d in drawn) == pytest.approx(rows / 10240, abs=0.02)
    assert len({tuple(d.atoms.query) for d in drawn if d.atoms.task == "match"}) > 7


def test_a_token_row_has_the_split_of_its_text_view(folder):
    for row in build_rows("arith", folder, {256: 20}, split="validation").to_pylist():
        expression = row["text"].split(".")[0].replace(" ", "").translate(str.maketrans("[]{}", "()()"))
        assert json.loads(row["meta"])["fingerprint"] == fingerprint_of("probe-arith", expression)
        assert split_of(fingerprint_of("probe-arith", expression)) == "validation"


def test_more_rows_leave_the_earlier_ones_as_they_were(folder):
    few = build_rows("bind", folder, {256: 3}, seed=1)
    assert build_rows("bind", folder, {256: 9}, seed=1).slice(0, 3) == few
    assert build_rows("bind", folder, {256: 3}, seed=2)["text"] != few["text"]


def test_a_length_too_short_for_the_facts_is_refused(folder):
    with pytest.raises(UserError, match="64 is too short"):
        build_rows("bind", folder, {64: 1})


def save_tokenizer(folder, tokens):
    """A tokenizer that marks spaces as SentencePiece does, and so has no token for " 3"."""
    tokenizer = Tokenizer(models.WordLevel({token: i for i, token in enumerate(["?", "▁a", *tokens])}, "?"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.enable_padding(length=16)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def made_up_words(count):
    return ["▁word" + "".join(letters) for letters in combinations("abcdefghijklmnop", 2)][:count]


def test_a_small_vocabulary_goes_as_far_as_its_pools_allow(tmp_path):
    save_tokenizer(tmp_path, [*MARKERS, "▁key", "val", *made_up_words(60)])
    (row,) = build_rows("bits", tmp_path, {32768: 1}).to_pylist()
    assert row["text"].split().count("key") == 60 - 32 - 8
    assert [load_tokenizer(tmp_path).id_to_token(i).lstrip("▁") for i in row["input_ids"]] == row["text"].split()


def test_a_tokenizer_without_an_atom_or_enough_words_is_told_which(tmp_path):
    symbols = [symbol for symbol in FAMILIES["arith"].symbols if symbol != "{"]
    with pytest.raises(UserError, match=re.escape("atom '{'")):
        vocabulary_for("arith", save_tokenizer(tmp_path, [*MARKERS, *symbols, *made_up_words(60)]))
    with pytest.raises(UserError, match="pool 'objects' needs 16"):
        vocabulary_for("bits", save_tokenizer(tmp_path, [*MARKERS, "key", "val", *made_up_words(40)]))


@each_family
def test_pools_share_no_word_or_id_with_each_other_or_the_grammar(family, folder):
    vocabulary = vocabulary_for(family, folder)
    atoms = [*MARKERS, *FAMILIES[family].symbols, *chain.from_iterable(vocabulary.pools.values())]
    assert len({vocabulary.ids[atom] for atom in atoms}) == len({a.casefold() for a in atoms}) == len(atoms)


def test_the_command_writes_three_splits_and_a_card_that_matches_them(cli, folder, tmp_path):
    for _ in range(2):
        assert cli("probes", "arith", "--out", tmp_path, "--tokenizer", folder).exit_code == 0
    rows = {
        s: pq.read_table(tmp_path / f"{s}.parquet", columns=["answer", "gap", "seq_len"]).to_pylist() for s in SPLITS
    }
    card = re.sub(" +", " ", (tmp_path / "README.md").read_text(encoding="utf-8"))
    shared = {row["answer"] for row in rows["train"]} & {row["answer"] for row in rows["test"]}
    gaps = [row["gap"] for split in SPLITS for row in rows[split] if row["seq_len"] == 4096]
    assert [len(rows[split]) for split in SPLITS] == [264, 28, 28]
    assert f"| train∩test | 0 | 0 | 0 | {len(shared)} |" in card
    assert re.search(rf"\| 4096 \| 80 \| [\d.]+ \| {fmean(gaps):.3f} \|", card)


def test_the_command_explains_mistakes_and_keeps_a_users_readme(cli, folder, tmp_path):
    assert "choose from arith, bits" in cli("probes", "arit", "--out", tmp_path, "--tokenizer", folder).output
    assert "tokenizer.json" in cli("probes", "bits", "--out", tmp_path, "--tokenizer", tmp_path).output
    (tmp_path / "README.md").write_text("Run stepsmith probes.")
    assert "would be overwritten" in cli("probes", "bits", "--out", tmp_path, "--tokenizer", folder).output
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]


def test_the_manuals_python_example_runs():
    manual = (Path(__file__).parents[3] / "docs" / "probes.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {})
    assert (names["rows"].num_rows, len(names["answer"])) == (10, 8)
    assert len(names["long_problem"].question.split()) == 4000


@pytest.mark.slow
def test_the_full_build_has_the_cards_gaps_and_no_leak(cli, tmp_path):
    assert cli("probes", "arith", "--scale", "full", "--out", tmp_path).exit_code == 0
    rows = pq.read_table(sorted(tmp_path.glob("*.parquet")), columns=["seq_len", "gap"])
    gaps = rows.group_by("seq_len").aggregate([("gap", "mean")]).sort_by("seq_len")["gap_mean"].to_pylist()
    assert gaps == pytest.approx([1001.9, 4074.2, 8168.9, 16360.7, 32744.7], rel=0.01)
    card = re.sub(" +", " ", (tmp_path / "README.md").read_text(encoding="utf-8"))
    assert CARD_TOKENIZER in card
    assert all(f"| {one}∩{other} | 0 | 0 | 0 |" in card for one, other in combinations(SPLITS, 2))
