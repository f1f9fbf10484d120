import re
from html import unescape

import pytest
from playwright.sync_api import expect

from conversations import limits
from conversations.admin.prose import as_typed, prose
from tests.conversations.pages.visits import page_of
from tests.support.chat import Chat, says
from tests.support.pages import PHONE, scrolls_sideways

ANSWER = """\
## Open issues
There are **two**, and *one* is ~~late~~ `urgent`:

1. Fix the build
   - see [the log](https://a.test/log)
2. Write the notes ![chart](https://a.test/chart.png) <img src="https://a.test/raw.png">

| Title | State | Assignee | Milestone | Repository | Reporter |
|:--|--:|---|---|---|---|
| Fix the build | open | somebody | September | infrastructure | another |

> Quoted

```sh
make test
```"""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\r\nb\n\n\n\nc", "<p>a<br>b</p><p>c</p>"),
        ("Run `<b>`.", "<p>Run <code>&lt;b&gt;</code>.</p>"),
        ("<b>a</b> **b**", "<p>&lt;b&gt;a&lt;/b&gt; <strong>b</strong></p>"),
        ("# a\n3. b", '<p class="heading">a</p><ol start="3"><li>b</li></ol>'),
        ("a\n  ```sh\n  b\n\n  \tc\n  ```\nd", "<p>a</p><pre><code>b\n\n\tc</code></pre><p>d</p>"),
        ("````\n```\n<unfinished", "<pre><code>```\n&lt;unfinished</code></pre>"),
        ("txt.\u202eexe &#x202e;", "<p>txt.<mark>U+202E</mark>exe <mark>U+202E</mark></p>"),
        ("\u26a0\ufe0f `\u200d`", "<p>\u26a0\ufe0f <code><mark>U+200D</mark></code></p>"),
        ("[a]: b", "<p>[a]: b</p>"),
    ],
)
def test_markdown_is_laid_out(text, shown):
    assert prose(text).replace(' dir="auto"', "") == shown


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("See https://a.test/b?c=1&d=2.", ["https://a.test/b?c=1&amp;d=2"]),
        ("https://a.test/__init__.py", ["https://a.test/__init__.py"]),
        ("[Your bank](https://a.test/)", ["https://a.test/"]),
        ("[https://a.test/](https://a.test/)", ["https://a.test/"]),
        ("[https://bank.test](https://a.test/)", ["https://bank.test", "https://a.test/"]),
        ("![](https://a.test/leak.png)", ["https://a.test/leak.png"]),
        ('https://a.test/"onfocus="alert(1)', ["https://a.test/"]),
        ("https://bank.test@a.test/", []),
        ("[Approve](javascript:alert(1))", []),
        ("[Approve](/admin/) ![](data:image/png;base64,AA)", []),
    ],
)
def test_a_link_shows_its_whole_address(text, linked):
    html = prose(text)

    assert re.findall(r'<a href="([^"]*)"[^>]*>([^<]*)</a>', html) == [(url, url) for url in linked]
    assert set(re.findall(r"<(\w+)", html)) <= {"p", "a"}


@pytest.mark.past_limit("MARKDOWN_CHARS")
@pytest.mark.parametrize(
    "text",
    ["> " * 30 + "deep", "a | b\n-|-\n1 | 2 | 3", "**a**" + "b" * limits.MARKDOWN_CHARS],
    ids=["nested", "cells", "long"],
)
def test_what_cannot_be_laid_out_whole_is_shown_as_written(text):
    assert prose(text) == as_typed(text)
    assert text in unescape(prose(text))


def test_an_answer_is_laid_out_on_a_phone_and_loads_nothing(browse, owner, me):
    owner.script_model(says(ANSWER))
    (chat := Chat(me)).say("a:\n  b: **c**").end()

    page = browse(owner, page_of(chat), **PHONE)

    reply = page.locator(".reply .prose")
    expect(reply.locator("strong")).to_have_text("two")
    expect(reply.locator("ol ul li")).to_have_text("see the log (https://a.test/log)")
    expect(reply.get_by_role("cell").first).to_have_text("Fix the build")
    expect(reply.locator("img, h1, h2, h3")).to_have_count(0)
    assert page.locator(".prompt .prose").inner_text() == "a:\n  b: **c**"
    assert not scrolls_sideways(page)
