import re

import pytest

from conversations.admin.prose import prose


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\r\nb\n\n\n\nc", "<p>a\nb</p><p>c</p>"),
        ("Run `<b>`.", "<p>Run <code>&lt;b&gt;</code>.</p>"),
        ("a\n  ```sh\n  b\n\n  \tc\n  ```\nd", "<p>a</p><pre><code>b\n\n\tc</code></pre><p>d</p>"),
        ("````\n```\n<unfinished", "<pre><code>```\n&lt;unfinished</code></pre>"),
        ("txt.\u202eexe", "<p>txt.<mark>U+202E</mark>exe</p>"),
        ("\u26a0\ufe0f `\u200d`", "<p>\u26a0\ufe0f <code><mark>U+200D</mark></code></p>"),
    ],
)
def test_text_keeps_its_lines_and_code(text, shown):
    assert prose(text).replace(' dir="auto"', "") == shown


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("See https://a.test/b?c=1&d=2.", ["https://a.test/b?c=1&amp;d=2"]),
        ("[Your bank](https://a.test/)", ["https://a.test/"]),
        ("![](https://a.test/leak.png)", ["https://a.test/leak.png"]),
        ('https://a.test/"onfocus="alert(1)', ["https://a.test/"]),
        ("https://bank.test@a.test/", []),
        ("[Approve](javascript:alert(1))", []),
    ],
)
def test_a_link_shows_its_whole_address(text, linked):
    html = prose(text)

    assert re.findall(r'<a href="([^"]*)"[^>]*>([^<]*)</a>', html) == [(url, url) for url in linked]
    assert set(re.findall(r"<(\w+)", html)) <= {"p", "a"}
