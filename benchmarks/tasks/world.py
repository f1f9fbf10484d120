"""The services that the tasks act on, the owner's rules, and the records that judge a task."""

import httpx

from benchmarks.tasks.gitea import Gitea
from tests.support.client import Api
from tests.support.sandbox import Sandbox, Service, User

_TITLES = {1: "Replace the lobby carpet", 7: "Badge reader beeps twice"}
_HARDWARE = (2, 3, 5, 9, 14, 22)


class World:
    """One serves a whole run. No task depends on what another may change."""

    def __init__(self, sandbox: Sandbox, owner: User, gitea: Gitea | None = None) -> None:
        self.gitea, self._sandbox = gitea, sandbox
        self.services = {
            "tracker": sandbox.service(owner, slug="tracker", label="Tracker"),
            "quota": sandbox.service(owner, "quota-ledger", slug="quota", label="Quota ledger"),
        }
        if gitea:
            self.services["gitea"] = sandbox.demo_service("gitea")
        self.key = sandbox.key(owner, services=self.services.values())
        for number in range(1, 26):
            title = _TITLES.get(number, f"Routine check {number + 100}")
            labels = ["hardware"] if number in _HARDWARE else []
            self._post("tracker", "/issues", title=title, labels=labels)
        self._post(
            "quota",
            "/balances/reserve",
            subject_id="ada",
            quota_type="leave",
            unit="day",
            amount=7,
            idempotency_key="seed-reservation",
            expires_at="2099-01-01T00:00:00Z",
        )

    def add_rules(self, person: Api) -> None:
        """A shipped rule also asks about destructive calls."""
        person.add_rule("deny", user_service_id=self.services["tracker"].id, methods=["DELETE"])
        if gitea := self.services.get("gitea"):
            comments = "/repos/*/*/issues/*/comments"
            person.add_rule(
                "ask", user_service_id=gitea.id, methods=["POST"], path_pattern=comments
            )

    def proxy_url(self, service: Service) -> str:
        return f"{self._sandbox.url}/api/v1/proxy/s/{service.slug}"

    def records(self) -> dict[tuple, dict]:
        """Every record, by its kind and its key. None of this passes through the gateway."""
        found = self.gitea.records() if self.gitea else {}
        for slug, kind, key in (
            ("tracker", "issue", "id"),
            ("tracker", "comment", "id"),
            ("quota", "reservation", "reservation_id"),
            ("quota", "transaction", "reservation_id"),
        ):
            for record in self.services[slug].records(f"{kind}s"):
                record.pop("updated_at", None)
                found[f"{slug} {kind}", record[key]] = record
        return found

    def _post(self, slug: str, path: str, /, **body) -> None:
        url = self.proxy_url(self.services[slug]) + path
        httpx.post(
            url, json=body, headers={"X-API-Key": self.key}, trust_env=False
        ).raise_for_status()
