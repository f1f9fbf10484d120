import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.framework.readable import exact_json, has_invisible, outline, visible

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
OUR_TAGS = re.compile(r'</?(bdi|mark|code|pre|ol|li|dl|dt|dd|div)( class="text")?>')


@given(JSON)
def test_any_body_is_shown_exactly_with_no_markup_and_nothing_invisible(value):
    shown = OUR_TAGS.sub("", outline(value))

    assert json.loads(exact_json(value)) == value
    assert "<" not in shown
    assert not has_invisible(shown + exact_json(value))


@pytest.mark.parametrize("point", [0x00, 0xA0, 0x200B, 0x202E, 0x2066, 0x3164, 0xD800, 0xE0041])
def test_an_invisible_character_is_shown_by_its_number(point):
    assert visible(f"a{chr(point)}b") == f"<bdi>a<mark>U+{point:04X}</mark>b</bdi>"


def test_ordinary_text_in_any_script_is_left_alone():
    assert visible("café 你好 שלום 🙂\nnext") == "<bdi>café 你好 שלום 🙂\nnext</bdi>"


def test_what_lies_below_the_outline_is_still_shown():
    value = "the end"
    for _ in range(60):
        value = {"inner": value}

    assert "the end" in outline(value)
