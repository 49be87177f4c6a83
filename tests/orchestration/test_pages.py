import html

import pytest
from markdown_it import MarkdownIt

from stepsmith.orchestration.pages import as_markdown


@pytest.mark.parametrize(
    "text",
    ["_my_task_", "a | b", "![x](http://example.invalid/x.png)", "<img src=x>", "`a` **b** \\", "&lt;", "x\n# y"],
)
def test_names_and_model_text_stay_text_in_a_table(text):
    page = MarkdownIt().enable("table").render(f"| name |\n| --- |\n| {as_markdown(text)} |")
    assert f"<td>{html.escape(' '.join(text.split()))}</td>" in page
