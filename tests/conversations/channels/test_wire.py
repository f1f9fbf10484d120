"""Properties of what is parsed and built."""

import hashlib
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connected_services.nyxid import platform_events, relay
from conversations import limits
from conversations.channels import codes, formatting, intake
from nyxid_sandbox.relay.platforms import PLATFORMS
from nyxid_sandbox.relay.records import Event
from tests.conversations.channels.cast import as_shown

quick = settings(max_examples=40)
PIECES = [*"_*`[]()\\<>@!&⚙😀 \n\0\u202e\ud800a", "everyone", "here", "at user_id", "```"]
PIECES += ["**", "~~", "- ", "# ", "> ", "|", "&#9881;", "&commat;", "https://a.test/_"]
awkward = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
texts = st.builds(lambda text, times: text * times, awkward, st.sampled_from([1, 900]))
FIELDS = [
    "message",
    "d",
    "event",
    "header",
    "chat",
    "channel",
    "type",
    "id",
    "date",
    "create_time",
    "sender",
    "from",
    "author",
]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["²", "9" * 5000, "\0", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=6,
)


@quick
@given(
    st.sampled_from(list(PLATFORMS)),
    texts,
    st.lists(texts, max_size=limits.WRITE_LINES),
    st.lists(texts, max_size=2),
)
def test_any_reply_is_one_that_its_platform_takes(platform, text, own_lines, answers):
    reply = formatting.compose(platform, text, own_lines, answers)

    assert reply.encode().strip()
    assert PLATFORMS[platform].objection_to(reply) is None
    assert not re.search(r"@everyone|@here|<[@!]|<at |\]\(", reply)
    assert reply.count(formatting.MARK) == len(own_lines)


@quick
@given(st.sampled_from(list(PLATFORMS)), st.text("_*`[\\&a😀", min_size=1))
def test_short_text_reads_as_it_was_written(platform, text):
    reply = formatting.compose(platform, text)

    readers = {"telegram": as_shown, "slack": as_shown_by_slack, "discord": as_shown_by_discord}
    assert text == readers.get(platform, str)(reply).replace("\u200b", "")


def as_shown_by_discord(text):
    return re.sub(r"\\(.)", r"\1", text)


def as_shown_by_slack(text):
    return text.replace("&amp;", "&")


@quick
@given(st.sampled_from([*PLATFORMS, "other"]), values, values, values)
def test_any_signed_body_is_read_or_refused(platform, raw, text, token):
    claims = {"message_id": "m", "platform": platform}
    body = json.dumps(
        claims
        | {"correlation_id": "j", "agent": {"api_key_id": "k"}, "raw_platform_data": raw}
        | {"conversation": {"platform_id": "c"}, "content": {"text": text}, "reply_token": token}
        | {"sender": {"platform_id": "s", "display_name": text}}
    ).encode()
    claims |= {"token_type": "relay_callback", "jti": "j", "api_key_id": "k", "iat": raw}
    claims["body_sha256"] = hashlib.sha256(body).hexdigest()

    callback = relay.read_callback(claims, body)

    stored = callback.sender_name + callback.event.id + callback.event.tenant + callback.reply_token
    assert b"\0" not in stored.encode()
    assert callback.text.encode().decode() == callback.text
    assert callback.sent_at >= 0


@quick
@given(st.integers(0, 10**8 - 1), st.sampled_from(["", " ", " \u2013 "]))
def test_a_code_is_found_however_it_is_typed(number, dash):
    code = f"LINK-{number // 10_000:04}-{number % 10_000:04}"
    typed = code.lower().replace("-", dash)

    assert codes.find(f"It says “{typed}”.", is_expected=True) == code
    assert (codes.find(f"It says “{code}”."), codes.find(typed)) == (code, "")
    assert (codes.find(code[5:]), codes.find(code[5:], is_expected=True)) == ("", code)


@pytest.mark.parametrize(
    ("text", "is_private", "kind"),
    [
        ("/stop the nightly deploy", True, "prompt"),
        ("/new issue: login is broken", True, "prompt"),
        ("@alice /unbind is how you leave", False, "prompt"),
        ("@alice /unbind", False, "help"),
        ("<@U1> /unbind", True, "unbind"),
        ("/unbind@HelpDeskBot", False, "unbind"),
        ("<@U1> /stop", False, "stop"),
        ("/start from-a-page", True, "help"),
    ],
)
def test_only_a_command_that_stands_alone_is_one(text, is_private, kind):
    callback = SimpleNamespace(text=text, event=SimpleNamespace(is_private=is_private))

    assert intake._kind_of(callback) == kind


@pytest.mark.parametrize(
    ("platform", "shown"),
    [
        ("telegram", "*Plan*\n\n*a_b* _c_ ~d~ `e_f` g\\_h\n\n```\ni < j\n```"),
        ("slack", "*Plan*\n\n*a_b* _c_ ~d~ `e_f` g_h\n\n```\ni &lt; j\n```"),
        ("discord", "**Plan**\n\n**a\\_b** *c* ~~d~~ `e_f` g\\_h\n\n```\ni < j\n```"),
        ("lark", "Plan\n\na_b c ~d~ e_f g_h\n\ni < j"),
    ],
)
def test_markdown_is_written_in_the_platforms_marks(platform, shown):
    answer = "# Plan\n**a_b** *c* ~~d~~ `e_f` g_h\n```py\ni < j\n```"

    assert formatting.compose(platform, "", answers=[answer]) == shown


def test_lists_tables_and_links_become_lines():
    answer = "3. a\n   - [b](https://a.test/_c_)\n4. d\n\n| e | f |\n|-|-|\n| 1 | 2 |\n\n> g"

    assert formatting.compose("discord", "", answers=[answer]) == (
        "3. a\n   • b (https://a.test/_c_)\n4. d\n\n**e** | **f**\n1 | 2\n\n> g"
    ).replace("|", "\\|")


def test_earlier_text_is_cut_before_the_last_answer_and_marks_stay_closed():
    reply = formatting.compose("telegram", "", answers=[f"**{'a' * 5000}**", "Done."])

    assert re.fullmatch(r"\*a{3900,}\*… \(cut to fit\)\n\nDone\.", reply)


def test_a_shortcode_cannot_imitate_the_mark():
    assert formatting.compose("slack", ":gear: :GEAR:") == ":\u200bgear: :\u200bGEAR:"


@pytest.mark.past_limit("REPLY_UNITS", "DISCORD_REPLY_UNITS")
@pytest.mark.parametrize(("platform", "room"), [("telegram", 4000), ("discord", 2000)])
def test_a_reply_is_cut_only_when_it_must_be(platform, room):
    fits = "😀" * (room // 2 - 1)

    assert formatting.compose(platform, fits) == fits
    assert formatting.compose(platform, fits + "😀😀").endswith("😀… (cut to fit)")


@pytest.mark.parametrize("text", ["Hello", "/init"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_platform_says_where_a_message_was_written(platform, text):
    def read(group):
        event = Event(
            text=text, sender="1", name="", chat="2", group=group, tenant="T", attachments=[]
        )
        return platform_events.read(platform, PLATFORMS[platform].webhook(event))

    private, in_group = read(group=False), read(group=True)

    assert (private.is_private, in_group.is_private, private.is_noise) == (True, False, False)
    assert len({"", private.id, in_group.id}) == 3
    assert private.tenant == ("" if platform in ("telegram", "discord") else "T")
