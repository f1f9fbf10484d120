"""Setting a service's own words apart from the gateway's, so that nobody takes them for ours."""

from django.utils.html import format_html
from django.utils.safestring import SafeString

from connected_services.execution import payloads
from connected_services.models import Call
from console.framework.readable import visible


def service_text(said: object, speaker: str = "The service") -> SafeString:
    """Quote text inline. HTML that is already rendered, as by `outline`, becomes a block."""
    if isinstance(said, SafeString):
        block = '<figure class="service-text"><figcaption>{}</figcaption>{}</figure>'
        return format_html(block, f"{speaker} said, in its own words:", said)
    inline = '<span class="service-text">{} said, in its own words: <q>{}</q></span>'
    return format_html(inline, speaker, visible(said))


def call_message(call: Call) -> SafeString | str:
    """Return a call's error message, marked if it is the service's."""
    if call.blocked_by:
        return visible(f"{call.blocked_by}.")
    message = payloads.message_of(call)
    if message.is_untrusted:
        return service_text(message.text, "NyxID" if call.changes_nyxid else "The service")
    return message.text and visible(message.text)
