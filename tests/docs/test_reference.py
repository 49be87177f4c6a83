import re

from docs.reference import PAGE, current, sections
from stepsmith.params import Params


def test_the_page_shows_what_the_settings_accept():
    assert PAGE.read_text(encoding="utf-8") == current(), "run `python docs/reference.py`"


def test_every_key_has_a_description():
    fields = {f"{path}.{key}": field for path, model in sections() for key, field in model.model_fields.items()}
    assert [key for key, field in fields.items() if not field.description] == []


def test_no_section_is_missed():
    nested = {name for name, schema in Params.model_json_schema()["$defs"].items() if "properties" in schema}
    assert {model.__name__ for _, model in sections()} == {"Params", *nested}


def test_links_to_the_page_reach_its_headings():
    page = PAGE.read_text(encoding="utf-8")
    anchors = {title.lower().replace(".", "").replace(" ", "-") for title in re.findall(r"(?m)^## (.*)", page)}
    others = "".join(path.read_text(encoding="utf-8") for path in PAGE.parent.glob("*.md"))
    assert {*re.findall(r"\]\(#(.*?)\)", page), *re.findall(r"\]\(params\.md#(.*?)\)", others)} <= anchors
