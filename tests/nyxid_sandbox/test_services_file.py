import json
import sys

import pytest

from nyxid_sandbox import cli, demo
from nyxid_sandbox.errors import SetupError
from nyxid_sandbox.services_file import MAX_SERVICES_FILE_BYTES, load_services
from tests.support.sandbox import Sandbox

SECRET = "s3cret-of-the-shop"
SERVICES = """\
services:
  - slug: shop
    label: Café
    base_url: https://shop.example.test/v1
    auth:
      header: X-Shop-Token
      env: SHOP_TOKEN
      prefix: Token
    openapi: shop.yaml
"""
OPENAPI = """\
openapi: 3.0.3
paths:
  /orders:
    post:
      operationId: createOrder
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Order"
      responses:
        201: {description: Created}
components:
  schemas:
    Order:
      properties:
        on: {type: string, nullable: true, default: 2024-02-01}
        wrap: {enum: [yes, no, 10:30, 007, 1.5]}
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)

    def write(services=SERVICES, openapi=OPENAPI, **options):
        for name, text in {"services.yaml": services, "shop.yaml": openapi}.items():
            (tmp_path / name).write_text(text, **{"encoding": "utf-8"} | options)
        return tmp_path / "services.yaml"

    return write


def problem_with(path):
    with pytest.raises(SetupError) as caught:
        load_services(path, demo.SLUGS)
    message = str(caught.value)
    assert "\n" not in message
    assert SECRET not in message
    return message


def test_a_real_api_gets_its_credential_and_no_other_host_does(write, tmp_path, start_api, wire_to):
    api, elsewhere = start_api(), start_api()
    path = write(SERVICES.replace("https://shop.example.test", api.url))

    with Sandbox.start(tmp_path, services_file=path) as sandbox, wire_to(sandbox) as wire:
        key, shop = sandbox.demo_key(), sandbox.demo_service("shop")
        assert wire.proxy(key, shop, "/a%20b").json() == {"path": "/v1/a%20b"}
        redirected = wire.call(key, f"/api/v1/proxy/s/shop/go?to={elsewhere.url}/file")
        assert redirected.json() == {"path": "/file"}
        assert SECRET not in json.dumps(shop.requests())

    assert api.seen[0]["headers"]["X-Shop-Token"] == f"Token {SECRET}"
    assert "Authorization" not in api.seen[0]["headers"]
    assert "X-Shop-Token" not in elsewhere.seen[0]["headers"]


@pytest.mark.parametrize(
    "saved_as", [{}, {"encoding": "utf-8-sig"}, {"encoding": "utf-16"}, {"newline": "\r\n"}]
)
def test_yaml_keeps_the_meaning_it_has_in_json(write, saved_as):
    [service] = load_services(write(**saved_as), demo.SLUGS)

    contract = service.operations[0].contract
    assert service.label == "Café"
    assert contract["response_description"] == "Created"
    assert contract["request_body_schema"]["allOf"][0]["properties"] == {
        "on": {"type": "string", "nullable": True, "default": "2024-02-01"},
        "wrap": {"enum": ["yes", "no", "10:30", "007", 1.5]},
    }


@pytest.mark.parametrize(
    ("prefix", "start"),
    [("Bearer", "Bearer "), ('"Bearer "', "Bearer "), ("key=", "key="), ("", "")],
)
def test_a_prefix_that_is_a_word_gets_one_space(write, prefix, start):
    path = write(SERVICES.replace("prefix: Token", f"prefix: {prefix}"))

    [service] = load_services(path, demo.SLUGS)

    assert service.credential_headers == {"x-shop-token": start + SECRET}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("slug: shop", "Slug: shop", "service 1: unknown field 'Slug'"),
        ("slug: shop", "slug: Shop", "lower-case"),
        ("slug: shop", "slug: notes", "belongs to a demo service"),
        ("label: Café", "slug: other", "line 3: not valid YAML: 'slug' appears twice"),
        ("label: Café", "label: 2024", "'label' must be text"),
        ("https://", "", "must be an http or https address"),
        ("https://", f"https://me:{SECRET}@", "cannot hold a user name"),
        ("SHOP_TOKEN", "UNSET_TOKEN", "the environment variable UNSET_TOKEN is not set"),
        ("SHOP_TOKEN", SECRET, "'env' must name an environment variable"),
        ("SHOP_TOKEN", f"{SECRET}: [", "line 7: not valid YAML"),
        ("    label", "\tlabel", "look for a tab"),
        ("slug: shop", "slug:\N{NO-BREAK SPACE}shop", "look for a no-break space"),
        ("shop.yaml", "gone.yaml", "gone.yaml: cannot be read"),
        ("  - slug", "    slug", "'services' must be a list"),
    ],
)
def test_a_mistake_in_the_services_file_is_named(write, old, new, cause):
    assert cause in problem_with(write(SERVICES.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("openapi: 3.0.3", "version: 3.0.3", "not an API description"),
        ("post:", "POST:", "OpenAPI spells it 'post'"),
        ("schemas/Order", "schemas/Gone", "POST /orders: $ref '#/components/schemas/Gone'"),
        ("paths:", "x-endless: &x [*x]\npaths:", "contains itself"),
    ],
)
def test_a_mistake_in_the_description_is_named(write, old, new, cause):
    assert cause in problem_with(write(openapi=OPENAPI.replace(old, new)))


def test_a_file_that_is_too_large_or_not_unicode_is_refused(write):
    assert "limit of 1 MiB" in problem_with(write(SERVICES + "#" * MAX_SERVICES_FILE_BYTES))
    assert "save it as UTF-8" in problem_with(write(encoding="cp1252"))


def test_check_prints_what_it_found_and_what_looks_wrong(write, monkeypatch, capsys):
    flawed = "parameters: [{name: q, in: Query, schema: {minLength: '1'}}]\n      requestBody:"
    path = write(openapi=OPENAPI.replace("requestBody:", flawed))
    monkeypatch.setattr(sys, "argv", ["nyxid_sandbox", "--check", "--services", str(path)])

    cli.main()

    output = capsys.readouterr().out
    assert [line.strip() for line in output.splitlines()[-3:]] == [
        "POST /orders (createorder)",
        "warning: parameter 'q': 'in' is 'Query', not one of path, query, header, cookie",
        "warning: parameter 'q': $.minLength: '1' is not of type 'integer'",
    ]
    assert SECRET not in output
