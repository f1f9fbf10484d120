"""Sends an operation of the OpenAPI document what it should not get, and judges the answers.

Schemathesis generates requests that fit the document and requests that break it. Few of those get
far, so each field of a request that succeeds is also spoiled in turn.
"""

import json
import random
import re
from dataclasses import dataclass, replace

import hypothesis
import schemathesis
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.hostile import examples, spoiling
from tests.support.client import Api
from tests.support.files import MULTIPART

CONFORMANCE = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
NO_BODY = object()
_FOR_PEOPLE = re.compile(
    r"/api/(agents|(standing-)?approvals|policy-rules|profiles|scopes|work)"
    r"|/api/tools/(assistant|management)|.*/resolve$",
)


def operations_of(url):
    with Api(url=url) as visitor:
        document = visitor.get("/api/schema").raise_for_status().json()
    return [found.ok() for found in schemathesis.openapi.from_dict(document).get_all_operations()]


@dataclass(frozen=True)
class Request:
    path: dict
    query: dict
    header: dict
    body: object = NO_BODY


class Trial:
    """One operation, tried in one scene."""

    def __init__(self, operation, scene, tally, seed):
        self.operation, self.scene, self.tally, self.seed = operation, scene, tally, seed
        self.method, self.path = operation.method.upper(), operation.path
        self.random = random.Random(f"{seed} {operation.label}")
        self.described = operation.definition.raw
        ids = {each["name"]: "id" for each in self._parameters("path")}
        self._blank_case = operation.Case(path_parameters=ids)

    def send_examples(self):
        for index in range(len(self._bodies())):
            self._send(self._example(index), self._usual_caller())

    def send_spoiled(self, most=None):
        """Every place with every value, or a sample of them."""
        spoilings = [
            (index, *spoiling)
            for index, body in enumerate(self._bodies())
            for spoiling in self._spoilings(body, with_parameters=index == 0)
        ]
        for index, part, place, value in spoiling.sample(self.random, spoilings, most):
            example = self._example(index)
            spoiled = spoiling.replaced(getattr(example, part), place, value)
            self._send(replace(example, **{part: spoiled}), self._usual_caller())

    def send_generated(self, count):
        for case in self._generate(count):
            example = self._example(self.random.randrange(len(self._bodies())))
            body = example.body if _is_absent(case.body) else case.body
            if isinstance(body, dict) and isinstance(example.body, dict):
                kept = {name: example.body[name] for name in example.body if self._mostly()}
                body = body | kept
            request = Request(
                example.path if self._mostly(0.9) else example.path | (case.path_parameters or {}),
                _mapping(case.query) | (example.query if self._mostly() else {}),
                _mapping(case.headers),
                body,
            )
            either = self.random.choice([self.scene.agent, self.scene.person])
            self._send(request, self._usual_caller() if self._mostly() else either)

    def _generate(self, count):
        cases = []
        modes = [self.operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @hypothesis.seed(self.seed)
        @hypothesis.settings(
            max_examples=count,
            database=None,
            derandomize=False,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(hypothesis.strategies.one_of(modes))
        def collect(case):
            cases.append(case)

        collect()
        return cases

    def _mostly(self, share=0.7):
        return self.random.random() < share

    def _usual_caller(self):
        return self.scene.person if _FOR_PEOPLE.match(self.path) else self.scene.agent

    def _parameters(self, *locations):
        return [each for each in self.described.get("parameters", ()) if each["in"] in locations]

    def _bodies(self):
        has_body = "requestBody" in self.described
        return examples.bodies(self.scene, self.path) if has_body else [NO_BODY]

    def _example(self, index):
        def real(names):
            return {name: examples.real_id(self.scene, self.path, name) for name in names}

        path = real(each["name"] for each in self._parameters("path"))
        query = real({each["name"] for each in self._parameters("query")} & {"scopeId"})
        return Request(path, query, {}, self._bodies()[index])

    def _spoilings(self, body, with_parameters):
        for each in self._parameters("path", "query", "header") if with_parameters else ():
            yield from ((each["in"], (each["name"],), text) for text in spoiling.IN_A_URL)
        if body is not NO_BODY:
            for place in spoiling.places(dict.fromkeys(self._documented_fields()) | body):
                yield from (("body", place, value) for value in spoiling.IN_A_BODY)

    def _documented_fields(self):
        content = self.described["requestBody"]["content"]
        schema = (content.get("application/json") or content[MULTIPART])["schema"]
        if "$ref" in schema:
            components = self.operation.schema.raw_schema["components"]["schemas"]
            schema = components[schema["$ref"].rpartition("/")[2]]
        return schema.get("properties", {})

    def _send(self, request, caller):
        response = self.tally.send(
            self.operation.label,
            request,
            lambda: caller.request(self.method, **_on_the_wire(self.path, request)),
            self._departure_from_document,
        )
        if response and response.is_success:
            self.scene.use_up(*examples.used_up_by(self.method, self.path))

    def _departure_from_document(self, response):
        # The document describes a stream as one text, and schemathesis would hold each event to it.
        if response.headers.get("Content-Type") == "text/event-stream":
            return None
        try:
            self._blank_case.validate_response(response, checks=CONFORMANCE)
        except FailureGroup as failures:
            failure = failures.exceptions[0]
            return f"{failure.title}: {' '.join(failure.message.split())[:300]}"
        return None


def _on_the_wire(template, request):
    ids = {name: spoiling.escaped(value) or "%20" for name, value in request.path.items()}
    url = f"{template.format_map(ids)}?{spoiling.query_string(request.query)}"
    headers = {
        name: str(value).encode("latin-1")
        for name, value in request.header.items()
        if name in ("Prefer", "Idempotency-Key") and spoiling.fits_a_header(str(value))
    }
    body = request.body
    if template == "/api/files" and isinstance(body, dict):
        headers["Content-Type"] = f"{MULTIPART}; boundary=b"
        body = _as_upload(body)
    content = None if body is NO_BODY else body if isinstance(body, bytes) else _as_json(body)
    return {"url": url, "headers": headers, "content": content}


def _as_upload(body):
    """Written by hand, so that a spoiled name or type reaches the server as it is."""
    name, media_type, content = map(body.get, ("name", "type", "file"))
    head = f'Content-Disposition: form-data; name="file"; filename="{name}"'
    form = f"--b\r\n{head}\r\nContent-Type: {media_type}\r\n\r\n{content}\r\n--b--\r\n"
    return form.encode(errors="surrogatepass")


def _as_json(body):
    return json.dumps(body, default=repr, skipkeys=True)


def _is_absent(body):
    return body is schemathesis.core.NOT_SET


def _mapping(generated):
    return dict(generated) if hasattr(generated, "keys") else {}
