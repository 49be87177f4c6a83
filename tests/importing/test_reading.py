import csv
import gzip
import io
import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepsmith.errors import UserError
from stepsmith.importing.columns import text_column
from stepsmith.importing.layouts import find_roles
from stepsmith.importing.reading import MAX_COLUMNS, MAX_ROW_CHARS, json_column, read_rows
from stepsmith.importing.rows import read_columns
from stepsmith.importing.settings import FormatSettings, SourceSettings
from stepsmith.records import Choice
from stepsmith.tables import write_table

ROWS = [
    {"question": 'Zoë said "hi", twice;\nwhy?', "answer": "007"},
    {"question": "# of halves in 'one", "answer": "1/2"},
    {"question": "Which day | when?", "answer": "2024-01-02"},
    {"question": "Sodium?", "answer": "NA"},
]


def delimited(**options):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(ROWS[0]), **options)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


def read(tmp_path, name, content, **how):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rows(tmp_path / name, FormatSettings(**how)).to_pylist()


CSV, SEMICOLONS = delimited(), delimited(delimiter=";")
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
SAME_ROWS = {
    "plain.csv": CSV,
    "CAPITALS [1].CSV": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "unicode text.txt": delimited(delimiter="\t").encode("utf-16"),
    "semicolons.csv": SEMICOLONS,
    "sep-line.csv": "sep=;\r\n" + SEMICOLONS,
    "titled.csv": "Quiz, March 2024;\r\nExported;today\r\n;\r\n" + SEMICOLONS,
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "mixed-line-ends.csv": CSV.replace("\r\n", "\n", 2),
    "old-mac.csv": CSV.replace("\r\n", "\r"),
    "empty-column.csv": CSV.replace("\r\n", ",\r\n"),
    "empty-rows.csv": CSV + ",\r\n\r\n  \r\n\x1a",
    "joined.csv": CSV.replace("Sodium", "\ufeffquestion,answer\r\nSodium"),
    "tabs.tsv": delimited(delimiter="\t"),
    "plain.jsonl": JSONL,
    "packed.csv.gz": gzip.compress(SEMICOLONS.encode("utf-8-sig")),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "packed.JSON.GZ": gzip.compress(json.dumps(ROWS).encode("utf-16")),
    "windows.jsonl": (JSONL.replace("\n", "\r\n") + " \r\n").encode("utf-16"),
    "list.json": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "list.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}),
    "lines.json": JSONL,
    "pandas.json": json.dumps({key: {str(at): row[key] for at, row in enumerate(ROWS)} for key in ROWS[0]}),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_every_way_of_saving_gives_the_same_text(tmp_path, name):
    assert read(tmp_path, name, SAME_ROWS[name]) == ROWS


def test_one_column_is_not_cut_at_its_punctuation(tmp_path):
    assert read(tmp_path, "a.csv", "Frage\nA; b?\nC | d?\n") == [{"Frage": "A; b?"}, {"Frage": "C | d?"}]


def test_a_cell_that_is_a_usual_name_does_not_make_its_row_the_header(tmp_path):
    rows = read(tmp_path, "a.csv", "Frage,Antwort\nOpposite of input?,output\n")
    assert rows == [{"Frage": "Opposite of input?", "Antwort": "output"}]


def test_a_row_of_totals_is_no_problem(tmp_path):
    assert read(tmp_path, "a.csv", "question,answer\nTotal?,1\nTotal,1\n") == [{"question": "Total?", "answer": "1"}]


def test_a_short_row_is_kept(tmp_path):
    assert read(tmp_path, "a.csv", "question,answer\na\nb,2\n") == [
        {"question": "a", "answer": None},
        {"question": "b", "answer": "2"},
    ]


CELL = st.text(' a,;"\n\ré\\', max_size=4).map("{}x".format)


@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;\t|"), st.booleans())
def test_cells_are_the_same_whether_or_not_every_row_is_whole(tmp_path_factory, rows, delimiter, short_row):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("question", "answer"), *rows, *[("last",)] * short_row])
    found = read(tmp_path_factory.getbasetemp(), "any.csv", text.getvalue())
    assert [tuple(row.values()) for row in found] == rows + [("last", None)] * short_row


@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.jsonl", json.dumps(ROWS, ensure_ascii=False))])
def test_a_code_page_can_be_named(tmp_path, name, text):
    assert read(tmp_path, name, text.encode("cp1252"), encoding="cp1252") == ROWS


def test_without_a_header_every_line_is_a_row(tmp_path):
    rows = read(tmp_path, "a.csv", "Input, output, or both?;1\nOne, two?;2\nOne, two?;2\n", header=False)
    assert [row["column_1"] for row in rows] == ["Input, output, or both?", "One, two?", "One, two?"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_gives_its_cells_as_they_are_shown(tmp_path):
    golds = [7, 0.1 + 0.2, 0.25, 25, datetime(2024, 1, 2), "007", True]
    rows = [["Quiz"], [], [None, "question", "answer"], *([None, "Q", gold] for gold in golds), []]
    book = workbook(tmp_path / "a.xlsx", notes=[["Written in March"]], quiz=rows)
    book["quiz"]["C6"].number_format, book["quiz"]["C7"].number_format = "0%", "000"
    book.save(tmp_path / "a.xlsx")
    shown = ["7", "0.3", "25%", "025", "2024-01-02", "007", "true"]
    assert read_rows(tmp_path / "a.xlsx").to_pydict() == {"question": ["Q"] * 7, "answer": shown}


def test_of_two_sheets_of_data_one_must_be_named(tmp_path):
    workbook(tmp_path / "a.xlsx", **{name: [["question", "answer"], [name, 1]] for name in ("old", "new")})
    with pytest.raises(UserError, match=r"the sheets 'old', 'new'.*--sheet"):
        read_rows(tmp_path / "a.xlsx")
    assert read_rows(tmp_path / "a.xlsx", FormatSettings(sheet="new"))["question"].to_pylist() == ["new"]


FAULTS = {
    "stray-comma.csv": ("question,answer\na,1\nb,c,2\nd,e,3\n", "line 3: 3 cells under a header of 2"),
    "open-quote.csv": ('question,answer\na,1\n"b,2\nc,3\n', "line 3: .*double quote"),
    "twice.csv": ("answer,question,answer\n1,a,2\n", "two columns are named 'answer'"),
    "codepage.csv": (("a,b\n" * 5000 + "Zoë,1\n").encode("cp1252"), "line 5001: the encoding is not UTF-8.*--encoding"),
    "cut.jsonl": ('{"a": 1}\n\n{"a": ', "line 3.*not valid JSON"),
    "twice.jsonl": ('{"a": 1, "a": 2}', "'a' appears twice"),
    "deep.jsonl": ('{"a": ' + "[" * 100_000, "not valid JSON"),
    "texts.json": ('["a"]', "row 1: expected an object"),
    "splits.json": ('{"train": [{"a": 1}], "test": [{"a": 2}]}', r"several lists of rows \(train, test\)"),
    "wide.jsonl": (json.dumps(dict.fromkeys(range(MAX_COLUMNS + 1))), "limit of 2,000 columns"),
    "long.csv": ("question\n" + "x" * (MAX_ROW_CHARS + 1), "line 2: longer than the limit"),
    "empty.jsonl": ("\n", "is empty"),
    "empty.csv": ("", "is empty"),
    "book.xlsx": ("PK", "not a workbook"),
    "book.xls": ("PK", "cannot read this type of file"),
    "after-quote.csv": ('question,answer\n"a"b,1\n', "line 2: .*double quote"),
    "late-comma.csv": ("question,answer\n" + "a,1\n" * 5000 + "b,c,2\n", "line 5002: 3 cells"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-20], "cannot be unpacked"),
    "plain.jsonl.gz": (JSONL, "cannot be unpacked"),
    "text.parquet": ("question,answer", "Parquet"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_file(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("between", ["out.jsonl", "out.parquet"])
def test_json_columns_are_written_back_unchanged(tmp_path, between):
    rows = [
        {"mixed": 7, "heat": 0, "day": "2024-01-02T10:00", "big": 2**70, "tree": {"a": 1}, "none": {}},
        {"mixed": "007", "heat": 0.7, "day": None, "big": 1, "tree": {"b": [1, "x"]}, "none": {}},
    ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (tmp_path / "in.jsonl").write_text(lines)
    write_table(tmp_path / between, read_rows(tmp_path / "in.jsonl"))
    write_table(tmp_path / "last.jsonl", read_rows(tmp_path / between))
    assert (tmp_path / "last.jsonl").read_text() == lines


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner))


@given(st.lists(VALUES, max_size=4) | st.lists(st.integers() | st.floats(), max_size=4))
def test_any_json_column_gives_its_values_back(values):
    assert json.dumps(json_column(values).to_pylist()) == json.dumps(values)


def test_a_key_that_first_appears_late_is_kept(tmp_path):
    rows = read(tmp_path, "a.jsonl", '{"a": 1}\n' * 3 + '{"b": "x"}\n')
    assert rows == [{"a": 1, "b": None}] * 3 + [{"a": None, "b": "x"}]


def test_half_an_emoji_becomes_a_replacement_character(tmp_path, caplog):
    assert read(tmp_path, "a.jsonl", r'{"a": "x\ud83d"}') == [{"a": "x\ufffd"}]
    assert "column 'a'" in caplog.text


def test_numbers_become_the_text_that_one_would_write(tmp_path):
    path = tmp_path / "a.parquet"
    numbers = {"Gold": [18.0, 1e-7, 1e21, float("nan")], "short": pa.array([0.1, 2, None, 1], pa.float32())}
    pq.write_table(pa.table(numbers), path)
    assert text_column(read_rows(path), "gold", path) == ["18", "0.0000001", "1" + "0" * 21, None]
    assert text_column(read_rows(path), "short", path) == ["0.1", "2", None, "1"]


def test_a_missing_or_ambiguous_column_is_named():
    table = pa.table({"Gold": ["1"], "GOLD": ["2"]})
    with pytest.raises(UserError, match=r"a\.csv: no column 'response'; its columns are Gold, GOLD"):
        text_column(table, "response", Path("a.csv"))
    with pytest.raises(UserError, match="could both be 'gold'"):
        text_column(table, "gold", Path("a.csv"))


def row_of(cells):
    roles = find_roles(pa.Table.from_pylist([{"question": "Q", **cells}]), Path("a"), SourceSettings())
    return read_columns(roles, SourceSettings())[0]


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["red", "blue"]},
        {"Options": ["A) red", "B) blue"]},
        {"choices": [{"label": "A", "text": "red"}, {"label": "B", "text": "blue"}]},
        {"choices": {"text": ["red", "blue"], "label": ["A", "B"]}},
        {"choices": {"A": "red", "B": "blue", "C": None}},
        {"choices": '["red", "blue"]'},
        {"choices": "['red', 'blue']"},
        {"choices": "red | blue"},
        {"choices": "(A) red\n(B) blue"},
        {"choices": "(A) red (B) blue"},
        {"choices": "A. red, B. blue"},
        {"A": "red", "B": "blue", "C": ""},
        {"a": "red", "b": "blue", "answer": "B"},
        {"Option 2": "blue", "Option 1": "red"},
    ],
    ids=str,
)
def test_every_usual_layout_of_options_reads_alike(row):
    assert row_of(row).choices == (Choice("A", "red"), Choice("B", "blue"))


def test_operands_and_initials_are_not_taken_for_options():
    assert row_of({"a": 1, "b": 2, "answer": 3}).choices == ()
    options = row_of({"choices": ["E. coli", "C. elegans"]}).choices
    assert options == (Choice("A", "E. coli"), Choice("B", "C. elegans"))


@pytest.mark.parametrize("cell", [7, "red, blue", "['red' 'blue']", {"text": ["x", "y"], "label": ["A", "A"]}])
def test_unreadable_options_are_their_rows_fault(cell):
    assert "option" in row_of({"choices": cell}).fault
