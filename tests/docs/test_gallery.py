import re

from docs.gallery import PAGE, PAPER, current
from stepsmith.tasks.catalog import get_task


def test_the_page_shows_what_the_code_does():
    page = PAGE.read_text(encoding="utf-8")
    assert page == current(page), "run `python docs/gallery.py`"


def test_the_pages_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE.read_text(encoding="utf-8"))[1], {})
    assert (tmp_path / "problems.parquet").is_file()


def test_every_puzzle_has_at_least_the_papers_variations():
    assert [name for name, count in PAPER.items() if get_task(name).variations.count < count] == []
