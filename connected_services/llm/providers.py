"""How each provider differs from plain chat completions. docs/operators/models.md has sources."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import urlsplit

from django.conf import settings


class Format(Enum):
    CHAT = auto()
    RESPONSES = auto()
    # NyxID hands Anthropic the request as it is, and converts the answer to a chat completion.
    ANTHROPIC_REQUEST = auto()


class Replay(Enum):
    """Which of the model's messages get their reasoning back."""

    NONE = auto()
    THIS_TURN = auto()
    WITH_CALLS = auto()
    ALL = auto()


@dataclass(frozen=True)
class Provider:
    name: str
    # Matches the start of its models' names.
    models: str = ""
    format: Format = Format.CHAT
    token_limit_field: str = "max_tokens"
    takes_stream_options: bool = True
    replay: Replay = Replay.WITH_CALLS
    # If false, only reasoning that came inside `content` goes back.
    takes_reasoning_fields: bool = True
    needs_reasoning_content: bool = False
    needs_thought_signature: bool = False
    # The tool call ids that it accepts.
    call_ids: str = ".+"
    shows_bounds: bool = True


_ANTHROPIC_IDS = "[A-Za-z0-9_-]{1,64}"
_GENERIC = Provider("generic")
_OLLAMA = Provider("ollama", shows_bounds=False)
_OLLAMA_PORT = ":11434"
_ANTHROPIC = Provider("anthropic", "claude-", call_ids=_ANTHROPIC_IDS)
_ANTHROPIC_BY_NYXID = Provider(
    "anthropic", format=Format.ANTHROPIC_REQUEST, replay=Replay.NONE, call_ids=_ANTHROPIC_IDS
)
# The first match counts.
_TABLE = (
    # On chat completions these refuse tools while they reason, and some cannot stop reasoning.
    Provider(
        "openai-responses",
        r"gpt-(5\.([6-9]|\d\d)|[6-9]|[12]\d)|(gpt-5[\d.]*|o\d)-(pro|codex)",
        format=Format.RESPONSES,
        # Only the account that got encrypted reasoning can use it, and a key may be replaced.
        replay=Replay.THIS_TURN,
        call_ids=".{1,64}",
    ),
    Provider(
        "openai",
        r"(chat)?gpt-(?!oss)|o\d(-|$)",
        token_limit_field="max_completion_tokens",
        call_ids=".{1,40}",
    ),
    _ANTHROPIC,
    Provider("gemini", "(models/|google/)?gemini-", needs_thought_signature=True),
    Provider("deepseek", "deepseek-", replay=Replay.ALL, needs_reasoning_content=True),
    Provider(
        "mistral",
        "(open-)?(mi[sx]|minis|magis|codes|devs|pix)tral-",
        takes_stream_options=False,
        takes_reasoning_fields=False,
        call_ids="[A-Za-z0-9]{9}",
    ),
    _OLLAMA,
    _GENERIC,
    Provider("minimal", takes_stream_options=False, replay=Replay.NONE),
)
BY_NAME: dict[str, Provider] = {provider.name: provider for provider in _TABLE}


def goes_through_nyxid() -> bool:
    return not settings.LLM_URL


def of(model: str) -> Provider:
    if settings.LLM_PROVIDER != "auto":
        return BY_NAME[settings.LLM_PROVIDER]
    # It serves other makers' models, under their names.
    if urlsplit(settings.LLM_URL).netloc.endswith(_OLLAMA_PORT):
        return _OLLAMA
    named = (each for each in _TABLE if each.models and re.match(each.models, model.lower()))
    provider = next(named, _GENERIC)
    return _ANTHROPIC_BY_NYXID if provider is _ANTHROPIC and goes_through_nyxid() else provider
