"""Walks the pages as a signed-in person, and spoils every address, filter and form on them."""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from html.parser import HTMLParser
from random import Random
from urllib.parse import parse_qsl, urljoin, urlsplit

from tests.hostile import spoiling
from tests.hostile.scene import LEAP_DAY, ONE_REQUEST_EACH
from tests.support.pages import approval_page, call_page

_ID = re.compile(r"(?<=/)[^/]*\d[^/]*")
_OURS = re.compile(r"/(admin|scopes)/(?!logout|jsi18n)")
_REMOVES = re.compile(r"/(delete|pause|remove|revoke)/")
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# What pages read without linking to it, and what Django's lists take besides their own filters.
_PARAMETERS = [
    *(
        "q",
        "o",
        "p",
        "page",
        "status",
        "since",
        "before",
        "next",
        "all",
        "_to_field",
        "_changelist_filters",
    ),
    *("id", "id__in", "id__range", "id__regex", "created_at__gte", "created_at__year"),
]
# Without these a form would be turned away before its other fields were used.
_TYPED = {
    "name": "Platform",
    "cron": LEAP_DAY,
    "person": "owner@example.test",
    "holder": "something",
}


@dataclass
class Form:
    page: str
    action: str
    fields: dict = field(default_factory=dict)

    @property
    def target(self):
        return f"POST {route_of(self.action)} {' '.join(sorted(self.fields))}"[:120].strip()


class Page(HTMLParser):
    """Its forms, and the addresses of ours that any attribute holds."""

    def __init__(self, url, html):
        super().__init__()
        self.url, self.links, self.forms, self._select = url, [], [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        for name, value in given.items():
            is_ours = _OURS.match(value) or (name == "href" and value.startswith("?"))
            if is_ours and name not in ("action", "formaction"):
                self.links.append(urljoin(self.url, value).partition("#")[0])
        if tag == "form":
            action = urljoin(self.url, given.get("action", ""))
            self.forms.append(Form(self.url, action if given.get("method") == "post" else ""))
        elif self.forms:
            self._note_field(tag, given, self.forms[-1])

    def _note_field(self, tag, given, form):
        name = given.get("name", "")
        if "formaction" in given:
            self.forms.insert(0, Form(self.url, given["formaction"], form.fields))
        if tag == "select":
            self._select = name
        elif tag == "option" and self._select:
            if "selected" in given or not form.fields.get(self._select):
                form.fields[self._select] = given.get("value", "")
        elif tag in ("input", "textarea", "button") and name not in ("", "csrfmiddlewaretoken"):
            unwritten = "on" if given.get("type") == "checkbox" else _TYPED.get(name, "")
            form.fields.setdefault(name, given.get("value") or unwritten)

    def handle_endtag(self, tag):
        if tag == "select":
            self._select = None


def route_of(url):
    return _ID.sub("{id}", urlsplit(url).path)


class Walk:
    def __init__(self, scene, visitor, tally, seed):
        self.scene, self.visitor, self.tally, self.random = scene, visitor, tally, Random(seed)
        visitor.headers.update(ONE_REQUEST_EACH)
        # One of each kind.
        self.addresses, self.parameters, self.forms, self.for_scripts = {}, {}, {}, []

    def fuzz(self, most=None):
        """`most` is for each address and each form."""
        self._explore()
        for route, url in self.addresses.items():
            self._spoil_address(route, url, most)
        for url in self.for_scripts:
            self._spoil_draft(url, most)
        # What removes a record, or pauses the scene's agent, goes last.
        for form in sorted(
            self.forms.values(), key=lambda form: bool(_REMOVES.search(form.action))
        ):
            self._spoil_form(self._afresh(form), most)

    def _records(self):
        """The pages of the records that a form can use up."""
        scene = self.scene
        return {
            "held_call": approval_page(scene.held_call),
            "uncertain_call": call_page(scene.uncertain_call),
            "run": f"/admin/workflows/run/{scene.run.id}/change/",
            "failed_run": f"/admin/workflows/run/{scene.failed_run.id}/change/",
        }

    def _explore(self):
        assert all((self.scene.schedule_id, self.scene.delivery_id, self.scene.rule_id))
        waiting = [*self._records().values(), call_page(self.scene.held_call), "/admin/"]
        starts = set(waiting)
        while waiting:
            url = waiting.pop(0)
            route = route_of(url)
            self.parameters.setdefault(route, {}).update(parse_qsl(urlsplit(url).query))
            if route in self.addresses and url not in starts:
                continue
            starts.discard(url)
            self.addresses.setdefault(route, url)
            response = self.visitor.get(url)
            if response.status_code == 405:
                self.for_scripts.append(self.addresses.pop(route))
            elif _OURS.match(location := response.headers.get("Location", "")):
                waiting.append(location)
            page = Page(url, response.text)
            waiting += page.links
            for form in filter(lambda form: _OURS.match(form.action), page.forms):
                self.forms.setdefault(form.target, form)

    def _spoil_address(self, route, url, most):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        names = [*self.parameters[route], *(_PARAMETERS if route.count("/") < 5 else ())]
        names += ["page", "status", "since", "q"] if "/workflows/" in route else []
        spoiled = [
            f"{path}?{spoiling.query_string(query | {name: text})}"
            for name in dict.fromkeys(names)
            for text in spoiling.TEXTS
        ]
        spoiled += [
            url[: found.start()] + spoiling.escaped(text) + url[found.end() :]
            for found in _ID.finditer(path)
            for text in spoiling.TEXTS
        ]
        for each in [url, *spoiling.sample(self.random, spoiled, most)]:
            self.tally.send(f"GET {route}", [each], partial(self.visitor.get, each))

    def _spoil_draft(self, url, most):
        draft = {"yaml": self.scene.yaml, "inlineWorkflowYamls": {"child": self.scene.yaml}}
        draft |= {"workflowName": "Triage", "baseVersion": 1}
        spoiled = [
            spoiling.replaced(draft, place, value)
            for place in spoiling.places(draft)
            for value in spoiling.IN_A_BODY
        ]
        for body in [draft, *spoiling.sample(self.random, spoiled, most)]:
            sending = partial(self.visitor.post, url, content=json.dumps(body))
            self.tally.send(f"POST {route_of(url)}", body, sending)

    def _spoil_form(self, form, most):
        spoilings = [{name: text} for name in form.fields for text in spoiling.IN_A_FORM]
        for change in [*spoiling.sample(self.random, spoilings, most), {}]:
            content = spoiling.query_string(form.fields | change)
            sending = partial(self.visitor.post, form.action, content=content, headers=_FORM)
            response = self.tally.send(form.target, change, sending)
            if response and response.is_redirect:
                form = self._afresh(form)

    def _afresh(self, form):
        """The same form, on a new record if that answer has used up the old one."""
        kind = {route_of(url): name for name, url in self._records().items()}
        if (name := kind.get(route_of(form.page))) is None:
            return self._found_on(form.page, form) or form
        if still_there := self._found_on(form.page, form):
            return still_there
        self.scene.use_up(name)
        return self._found_on(self._records()[name], form) or form

    def _found_on(self, url, form):
        forms = Page(url, self.visitor.get(url).text).forms
        return next((each for each in forms if each.target == form.target), None)
