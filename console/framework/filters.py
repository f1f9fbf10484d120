"""Template filters: `{% load pages %}`."""

from datetime import datetime, timedelta

from django import template
from django.http import HttpRequest
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince, timeuntil

from approvals.models import Approval
from connected_services.callers.names import name_of
from console.framework import names, quoting, readable, wording
from console.sign_in.views import start_url

register = template.Library()
register.filter(readable.visible)
register.filter(readable.outline)
register.filter(readable.exact_json)
person_name = register.filter(names.person_name)
register.filter(wording.call_state)
register.filter(quoting.service_text)
register.filter(quoting.call_message)
register.filter(wording.approval_state)
register.filter(Approval.earlier_denials)
register.filter(wording.agent_state)
register.filter(wording.risk_state)
register.filter(wording.risk_of)
register.filter(wording.mode_note)
register.filter("sign_in_url", start_url)

_MINUTE = timedelta(minutes=1)


@register.filter
def badge(state: wording.State) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', state.tone, state.label)


@register.filter
def agent(caller: str, owner: str) -> str:
    return name_of(owner, caller)


@register.filter
def with_names(denial: str, request: HttpRequest) -> str:
    return names.account_names_of(request).in_text(denial)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.filter
def moment(time: datetime) -> SafeString:
    return _time(time, _in_full(time))


@register.filter
def ago(time: datetime) -> SafeString:
    is_recent = timezone.now() - time < _MINUTE
    return _time(time, "just now" if is_recent else f"{timesince(time, depth=1)} ago")


@register.filter
def time_left(time: datetime) -> SafeString:
    is_close = time - timezone.now() < _MINUTE
    return _time(time, f"{'under a minute' if is_close else timeuntil(time)} left")


def _time(time: datetime, text: str) -> SafeString:
    tag = '<time datetime="{}" title="{}">{}</time>'
    return format_html(tag, time.isoformat(), _in_full(time), text)


def _in_full(time: datetime) -> str:
    return dateformat.format(timezone.localtime(time), "j M Y, H:i:s T")
