"""Behind a proxy that ends TLS."""

import json
import secrets

DEPLOYED = {
    "AEVATAR_PUBLIC_URL": "https://connect.example.com",
    "NYXID_URL": "https://nyxid.example.com",
    "SECRET_KEY": secrets.token_urlsafe(48),
}
# Settings are read once, so these requests are made in a process that has the deployed ones.
CHECK_THEN_REQUEST = """
import json
from django.core.management import call_command
from django.test import Client

call_command("check", deploy=True, fail_level="WARNING")
call_command("migrate", verbosity=0)
public = {"Host": "connect.example.com"}
answers = [
    Client().get("/healthz?x=1", headers=headers)
    for headers in (
        public | {"X-Forwarded-Proto": "https"},
        public | {"X-Forwarded-Proto": "http"},
        {"Host": "localhost"},
    )
]
print(json.dumps([[answer.status_code, dict(answer.headers)] for answer in answers]))
"""


def test_an_https_address_passes_the_deployment_checks_and_redirects_plain_http(aevatar):
    result = aevatar("shell", "--no-imports", "-c", CHECK_THEN_REQUEST, **DEPLOYED)

    assert result.returncode == 0, result.stderr
    verdict, answers = result.stdout.splitlines()
    assert verdict == "System check identified no issues (0 silenced)."
    proxied, plain, probe = json.loads(answers)
    assert (proxied[0], plain[0], probe[0]) == (200, 301, 200)
    assert proxied[1]["Strict-Transport-Security"].startswith("max-age=15552000;")
    assert plain[1]["Location"] == "https://connect.example.com/healthz?x=1"
