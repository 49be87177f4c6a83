import ast
import re
from pathlib import Path

import pytest

from tests.conftest import STUDENT

PAGE = Path(__file__).parents[2] / "docs/api.md"


@pytest.mark.slow
def test_the_examples_run_and_give_what_their_comments_say(tiny_folder, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("questions.csv").write_text("Question,Result\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(30)))
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text(encoding="utf-8")))
    code = re.sub(r'(?m)^(\S.*)  # (?!.*\.\.\.")(.+)$', r"assert (\1) == \2", code)
    assert sum(isinstance(line, ast.Assert) for line in ast.parse(code).body) >= 6
    exec(code.replace(STUDENT, str(tiny_folder)), {})
    assert "trained" in cli("compare", "scores/before", "scores/after").output
