import pytest

from stepsmith.errors import UserError
from stepsmith.experiments.overrides import merged, parse_overrides


def test_values_are_read_as_params_yaml_reads_them():
    given = ["train.learning_rate = 2e-5", "train.lora=null", "tasks.a.test={1: 4}", "student.system=x=y"]
    assert list(parse_overrides(given).values()) == [2e-5, None, {1: 4}, "x=y"]
    assert parse_overrides(["a=1,2", "b=[x, y],[]"], "[{}]") == {"a": [1, 2], "b": [["x", "y"], []]}


@pytest.mark.parametrize(("given", "message"), [(["a"], "KEY=VALUE"), (["a=1", "a=2"], "twice"), (["a=[1"], "^a: ")])
def test_a_faulty_assignment_is_named(given, message):
    with pytest.raises(UserError, match=message):
        parse_overrides(given)


def test_keys_reach_levels_new_sections_and_names_with_dots():
    params = {"tasks": {"a": {"test": {1: 4, 2: 4}}}, "teachers": {"m-1": {}, "m-1.7b": {"samples": 1}}}
    assert merged(params, {"tasks.a.test.2": 9, "teachers.m-1.7b.samples": 3, "train.lora.rank": 4}) == {
        "tasks": {"a": {"test": {1: 4, 2: 9}}},
        "teachers": {"m-1": {}, "m-1.7b": {"samples": 3}},
        "train": {"lora": {"rank": 4}},
    }


def test_a_section_that_yaml_shares_changes_in_one_place():
    counts = {"train": 1}
    assert merged({"a": counts, "b": counts}, {"a.train": 2}) == {"a": {"train": 2}, "b": {"train": 1}}


def test_a_value_is_not_silently_turned_into_a_section():
    with pytest.raises(UserError, match=r"tasks\.a\.train is 320, which has no key '2'"):
        merged({"tasks": {"a": {"train": 320}}}, {"tasks.a.train.2": 9})


def test_a_misspelt_teacher_is_not_hired():
    params = {"teachers": {"hosted": {"model": "m"}}}
    with pytest.raises(UserError, match=r"teachers\.hostd: there is no such teacher; the nearest is 'hosted'"):
        merged(params, {"teachers.hostd.samples": 4})
    assert list(merged(params, {"teachers.new.samples": 4, "teachers.new.model": "n"})["teachers"]) == ["hosted", "new"]
