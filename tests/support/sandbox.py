"""Starts the NyxID sandbox, and arranges and inspects its world.

Nothing is ever reset: a test makes its own users and services, and sees only their traffic.
"""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from nyxid_sandbox import demo
from nyxid_sandbox.wire import API_PREFIX, fingerprint

PROJECT_ROOT = Path(__file__).parents[2]
RATE_LIMITED = {"error": "rate_limited", "error_code": 1005, "message": "Rate limited"}


class SandboxError(Exception):
    """The sandbox did not start, or did not understand what was asked of it."""


class Sandbox:
    client_id = demo.CLIENT_ID
    broker_client_id = demo.BROKER_CLIENT_ID
    client_secret = demo.CLIENT_SECRET
    # What a journal entry's "credential" holds for a key or token.
    fingerprint = staticmethod(fingerprint)

    def __init__(self, url, process=None):
        self.url = url.rstrip("/")
        self.process = process
        self._http = httpx.Client(base_url=f"{self.url}/_sandbox", timeout=60, trust_env=False)

    @classmethod
    def start(cls, tmp_dir, port=None, services_file=None, remembers=False):
        tmp_dir = Path(tmp_dir).resolve()
        tmp_dir.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "nyxid_sandbox", "--port", str(port or 0)]
        command += ["--state-dir", tmp_dir / "state"]
        if not remembers:
            # Saving takes longer as the world grows, and the suite's grows with every test.
            command.append("--forget")
        if services_file:
            command += ["--services", Path(services_file).resolve()]

        log = tmp_dir / "sandbox.log"
        with log.open("w") as errors:
            process = subprocess.Popen(
                command, cwd=PROJECT_ROOT, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        with process.stdout:
            announcement = process.stdout.readline()
        if not announcement:
            process.wait()
            raise SandboxError(log.read_text())
        return cls(announcement.split()[-1], process)

    def stop(self):
        self._http.close()
        if self.process is not None:
            self.process.terminate()
            self.process.wait(timeout=10)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def control(self, method, path, order=None):
        response = self._http.request(method, path, json=order)
        if response.is_error:
            raise SandboxError(f"{method} {path}: {response.status_code} {response.text}")
        return response.json()

    def user(self, name="Owner", email_verified=True, email=None):
        order = _given(name=name, email_verified=email_verified, email=email)
        return User(self, **self.control("POST", "/users", order))

    def organisation(self, members=None, name="Organisation"):
        organisation = User(self, **self.control("POST", "/organisations", {"name": name}))
        for member, role in (members or {}).items():
            member.set_role(organisation, role)
        return organisation

    def demo_user(self, role="owner"):
        return User(self, demo.PEOPLE[role], role.title(), f"{role}@example.test")

    def demo_key(self, role="owner"):
        return self._http.get("/demo/agent-key", params={"account": role}).raise_for_status().text

    def demo_service(self, slug):
        return {service.slug: service for service in self.demo_user().services()}[slug]

    def service(
        self,
        owner,
        kind="tracker",
        slug=None,
        label=None,
        catalog_slug=None,
        openapi=None,
        base_url=None,
        honours_idempotency_key=False,
        **key_fields,
    ):
        order = _given(
            owner=owner.id,
            kind=kind,
            slug=slug,
            label=label,
            catalog_slug=catalog_slug,
            openapi=openapi,
            base_url=base_url,
            honours_idempotency_key=honours_idempotency_key,
        )
        return Service(self, **self.control("POST", "/services", order | key_fields))

    def key(self, owner, services=None, scopes="proxy", scheduled=False, nodes=None):
        order = _given(
            owner=owner.id, services=_ids(services), scopes=scopes, scheduled=scheduled, nodes=nodes
        )
        return self.control("POST", "/keys", order)["key"]

    def token(
        self, user, kind="access", client_id=None, scope=None, services=None, ttl=900, claims=None
    ):
        """`claims` override any other; a claim of None is left out."""
        order = _given(
            user=user.id,
            kind=kind,
            client_id=client_id,
            scope=scope,
            services=_ids(services),
            ttl=ttl,
            claims=claims,
        )
        return self.control("POST", "/tokens", order)["token"]

    def revoke(self, credential):
        self.control("POST", "/revocations", {"credential": credential})

    def rotate_signing_key(self, retire_others=False):
        """Earlier keys stay published unless retired, which voids every other test's tokens."""
        self.control("POST", "/signing-keys", {"retire_others": retire_others})

    def limit_rate(self, per_second=10, burst=30, retry_after=True):
        """One limit for every caller, as NyxID has, so not for a sandbox that tests share."""
        order = {"per_second": per_second, "burst": burst, "retry_after": retry_after}
        self.control("PUT", "/rate-limit", order)

    def rate_limit_counts(self):
        """How many requests it has `admitted` and `refused`. No journal has the refused."""
        return self.control("GET", "/rate-limit")

    def lift_rate_limit(self):
        self.control("DELETE", "/rate-limit")

    def allow_redirect(self, uri):
        self.control("POST", "/redirect-uris", {"uri": uri})

    def consent(self, authorize_url, user, services=()):
        """Do as a person does on the sign-in pages, and return where their browser goes next.

        `services=None` allows all of them.
        """
        form = {"account": user.id, "decision": "allow"}
        form |= {"all_services": "on"} if services is None else {"service": _ids(services)}
        response = self._http.post(authorize_url, data=form)
        if not response.is_redirect:
            raise SandboxError(f"{response.status_code} {response.text}")
        return response.headers["Location"]

    def fault(
        self, user, path, times=1, status=None, json=None, text=None, delay=0, drop=False, act=False
    ):
        """Spoil one of NyxID's own routes. `user=None` means requests with no credential.

        With `act`, NyxID does what was asked, and only its answer is lost or replaced.
        """
        order = {"path": _full_path(path), "times": times, "delay": delay, "drop": drop, "act": act}
        if respond := _given(status=status, json=json, text=text):
            order["respond"] = respond
        self.control("POST", f"{_traffic(user)}/faults", order)

    def clear_faults(self, user):
        self.control("DELETE", f"{_traffic(user)}/faults")

    def nyxid_requests(self, user, path=None):
        requests = self.control("GET", f"{_traffic(user)}/requests")
        return [each for each in requests if path is None or each["path"] == _full_path(path)]


@dataclass(frozen=True)
class User:
    sandbox: Sandbox = field(repr=False, compare=False)
    id: str
    name: str
    email: str

    def services(self):
        return [Service(self.sandbox, **each) for each in self._control("GET", "/services")]

    def set_role(self, organisation, role):
        """`role=None` leaves the organisation."""
        self._control("PUT", f"/roles/{organisation.id}", {"role": role})

    def set_access_token_ttl(self, seconds):
        self._control("PATCH", "", {"access_token_seconds": seconds})

    def set_refresh_tolerance(self, seconds):
        """How long a rotated refresh token may be used again."""
        self._control("PATCH", "", {"refresh_reuse_seconds": seconds})

    def revoke_sessions(self):
        """End the user's refresh tokens. Access tokens run their course."""
        self._control("DELETE", "/sessions")

    def revoke_consents(self):
        self._control("DELETE", "/consents")

    def bindings(self):
        """The ids of the user's live broker bindings."""
        return self._control("GET", "/bindings")

    def revoke_bindings(self):
        self._control("DELETE", "/bindings")

    def age_bindings(self, days):
        """As if so many more days had passed since each was last used."""
        self._control("PATCH", "/bindings", {"idle_seconds": days * 24 * 3600})

    def deactivate(self):
        self._control("PATCH", "", {"is_active": False})

    def script_model(self, *lines):
        """The first line whose conditions hold is used. See docs/internals/sandbox.md."""
        self._control("PUT", "/model-script", {"lines": lines})

    def model_requests(self):
        return self.sandbox.nyxid_requests(self, "/llm/gateway/v1/chat/completions")

    def limit_rate(self, per_second=10, burst=30):
        self._control("PUT", "/rate-limit", {"per_second": per_second, "burst": burst})

    def _control(self, method, path, order=None):
        return self.sandbox.control(method, f"/users/{self.id}{path}", order)


@dataclass(eq=False)
class Service:
    sandbox: Sandbox = field(repr=False)
    id: str
    slug: str
    label: str
    catalog_id: str | None
    catalog_slug: str | None
    operation_ids: dict[str, str] = field(repr=False)

    def update(self, **fields):
        vars(self).update(self._control("PATCH", "", fields))

    def operation_id(self, name):
        return self.operation_ids[name]

    def requests(self, method=None):
        """What reached the provider. `query` and `body` are text, as they were sent.

        `body_size` and `body_sha256` are of the body's bytes.
        """
        return [each for each in self._control("GET", "/requests") if _is(each, method)]

    def proxy_requests(self, method=None):
        """What reached the proxy. `error_code` is NyxID's refusal, if there was one."""
        return [each for each in self._control("GET", "/proxy-requests") if _is(each, method)]

    def records(self, kind=None):
        """The provider's issues or notes, oldest first; or its `"comments"`."""
        records = self._control("GET", "/records")
        return records[kind] if kind else next(iter(records.values()), [])

    def fault(
        self,
        method=None,
        path=None,
        times=1,
        delay_before=0,
        delay_after=0,
        drop=None,
        respond=None,
        act=False,
        nyxid_error=None,
        message=None,
        retry_after=None,
    ):
        """Spoil the next `times` calls that match, or all of them with None. `path` is a glob."""
        order = _given(
            method=method and method.upper(),
            path=path,
            delay_before=delay_before,
            delay_after=delay_after,
            drop=drop,
            respond=respond,
            act=act,
            nyxid_error=nyxid_error,
            message=message,
            retry_after=retry_after,
        )
        self._control("POST", "/faults", order | {"times": times})

    def clear_faults(self):
        self._control("DELETE", "/faults")

    def script(self, *lines):
        """For the kind `code`. Each has an `answer`, and may have `when`, text in the program."""
        self._control("PUT", "/script", {"lines": lines})

    def require_approval(self, outcome="approved", after=0):
        """Have NyxID hold every call for `after` seconds. `outcome=None` ends that."""
        self._control("PUT", "/approval", {"outcome": outcome, "after": after})

    def _control(self, method, path, order=None):
        return self.sandbox.control(method, f"/services/{self.id}{path}", order)


def _given(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def _ids(services):
    return None if services is None else [getattr(each, "id", each) for each in services]


def _is(request, method):
    return method is None or request["method"] == method.upper()


def _traffic(user):
    return f"/users/{user.id if user else 'anonymous'}"


def _full_path(path):
    """`/keys` is short for `/api/v1/keys`."""
    outside_api = path.startswith((API_PREFIX, "/oauth/", "/.well-known/", "/health"))
    return path if outside_api else API_PREFIX + path
