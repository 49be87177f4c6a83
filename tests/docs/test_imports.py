"""A program that follows the docs, of this release or the last, can still import what they show."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parents[2]
RELEASED = """
from stepsmith.answers.grading import grade
from stepsmith.evaluation.probes import score_probes, summarise_probes
from stepsmith.hub import download
from stepsmith.params import Params
from stepsmith.records import Problem
from stepsmith.settings import Section
from stepsmith.tables import write_records
from stepsmith.tasks.catalog import NAMES, get_task
from stepsmith.tasks.generation import generate
from stepsmith.tasks.probes.build import build_rows
from stepsmith.tasks.probes.collect import collect_answers, collect_rows
from stepsmith.tasks.probes.dataset import write_dataset
from stepsmith.tasks.probes.padding import pad_problem
from stepsmith.tasks.probes.rows import answer_spans
from stepsmith.tasks.shortcuts import shortcut_baselines
from stepsmith.tasks.task import Draw, Solution, Task, Unsolvable, worked
"""
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("docs/examples/*.py")]
TODAY = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("text", [RELEASED, TODAY], ids=["0.1.0", "today"])
def test_every_import_works(text):
    imports = re.findall(r"\bfrom stepsmith[\w.]* import (?:\([^)]*\)|\w+(?:, \w+)*)", text)
    assert len(imports) > 10
    for line in imports:
        exec(line, {})


def test_every_dotted_name_in_prose_exists():
    """Those of one word are also MLflow's tags."""
    names = set(re.findall(r"`(stepsmith(?:\.\w+){2,})[`(]", TODAY))
    assert len(names) > 3
    for name in names:
        resolve_name(name)
