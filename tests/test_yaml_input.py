"""What is written is read back, and the stated limits are the real ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knucklebones_env import yaml_input
from knucklebones_env.errors import InputError
from knucklebones_env.yaml_input import parse_yaml, to_yaml

TEXT = st.sampled_from(["off", "08", "1e6", "Null", "", "2026-12-25", "0x10", "a: b", r"C:\é"])


@given(st.lists(TEXT | st.none() | st.booleans() | st.integers(0, 2**63) | st.floats(1e-9, 1e9)))
def test_what_is_written_is_read_back(values):
    assert parse_yaml(to_yaml({"block": {"key": values}}), "t").data == {"block": {"key": values}}


def test_a_date_stays_text_and_a_merged_block_keeps_its_own_lines():
    document = parse_yaml("a: &a {x: 2026-12-25}\nb:\n  <<: *a\n  y: 0x10", "t")
    assert document.data["b"] == {"x": "2026-12-25", "y": "0x10"}
    assert [document.place(("b", key)) for key in "xy"] == ["t, line 1", "t, line 4"]


def test_values_are_counted_with_aliases_expanded_and_without_keys(monkeypatch):
    text = "a: &a [1, 2]\nb: *a\nc: {d: 3}"
    monkeypatch.setattr(yaml_input, "MAX_VALUES", 9)
    assert parse_yaml(text, "t").data["b"] == [1, 2]
    with pytest.raises(InputError, match="line 4: this is past the limit"):
        parse_yaml(text + "\ne: 4", "t")


@pytest.mark.parametrize("text", ["%YAML 1.3\n---\na: 1", r'a: "\UFFFFFFFF"', "? {a: [1]}\n: 2"])
def test_whatever_the_parser_raises_is_bad_input(text):
    with pytest.raises(InputError, match="YAML"):
        parse_yaml(text, "t")


def test_untyped_values_stay_as_they_were_written():
    data = parse_yaml("a: 007\nb: [1e6, yes, ~, 'null']\nc:", "t", typed=False).data
    assert data == {"a": "007", "b": ["1e6", "yes", None, "null"], "c": None}


def test_a_blocks_own_keys_win_over_merged_ones_and_an_earlier_merge_over_a_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: !!float 2e0}\nc: {x: 3, <<: [*a, *b]}"
    assert parse_yaml(text, "t").data["c"] == {"x": 3, "y": 1, "z": 2}
