"""An issue tracker, as described by tracker.openapi.yaml."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator
from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.openapi import operations_of
from nyxid_sandbox.providers.builtin import (
    BuiltInProvider,
    Refusal,
    find,
    json_body,
    page_of,
    route_of,
)
from nyxid_sandbox.wire import Json, timestamp

CATALOG_SLUG = "demo-tracker"
DESCRIPTION = yaml.safe_load(Path(__file__).with_name("tracker.openapi.yaml").read_bytes())
OPERATIONS = operations_of(DESCRIPTION)

_SCHEMAS = DESCRIPTION["components"]["schemas"]
_NEW_ISSUE = Draft202012Validator(_SCHEMAS["NewIssue"])
_ISSUE_CHANGES = Draft202012Validator(_SCHEMAS["IssueChanges"])
_NEW_COMMENT = Draft202012Validator(_SCHEMAS["NewComment"])


class Tracker(BuiltInProvider):
    base_url = URL("https://tracker.example.test")
    SAVED = ("_issues", "_comments", "_last_ids")

    def __init__(self, *, honours_idempotency_key: bool = False) -> None:
        super().__init__(honours_idempotency_key=honours_idempotency_key)
        self._issues: dict[str, Json] = {}
        self._comments: list[Json] = []
        self._last_ids = {"issue": 0, "comment": 1000}

    def records(self) -> dict[str, list[Json]]:
        return {"issues": list(self._issues.values()), "comments": self._comments}

    def answer(self, request: ProviderRequest) -> Reply:
        if not request.headers.get("user-agent"):
            raise Refusal(403, "A User-Agent header is required")
        match route_of(request):
            case ("GET", "issues"):
                return page_of(request, self._search(request))
            case ("POST", "issues"):
                request_key = request.headers.get("idempotency-key")
                issue = self.add_issue(json_body(request, _NEW_ISSUE), request_key)
                return Reply.of_json(issue, 201)
            case ("GET", "issues", issue_id):
                return Reply.of_json(find(self._issues, issue_id))
            case ("PATCH", "issues", issue_id):
                return self._update(find(self._issues, issue_id), request)
            case ("DELETE", "issues", issue_id):
                return self._delete(find(self._issues, issue_id))
            case ("GET", "issues", issue_id, "comments"):
                return self._list_comments(find(self._issues, issue_id), request)
            case ("POST", "issues", issue_id, "comments"):
                return self._add_comment(find(self._issues, issue_id), request)
        raise Refusal(404, "Not found")

    def add_issue(self, fields: Json, request_key: str | None = None) -> Json:
        now = timestamp()
        issue = {
            "id": self._next_id("issue"),
            "title": fields["title"],
            "body": fields.get("body", ""),
            "labels": fields.get("labels", []),
            "state": "open",
            "created_at": now,
            "updated_at": now,
            "request_key": request_key,
        }
        self._issues[str(issue["id"])] = issue
        return issue

    def _next_id(self, kind: str) -> int:
        self._last_ids[kind] += 1
        return self._last_ids[kind]

    def _search(self, request: ProviderRequest) -> list[Json]:
        query = request.url.query
        state = query.get("state", "all")
        if state not in ("open", "closed", "all"):
            raise Refusal(422, "state must be open, closed or all")
        issues = [issue for issue in self._issues.values() if state in ("all", issue["state"])]
        if labels := set(query.getall("labels", ())):
            issues = [issue for issue in issues if labels.issubset(issue["labels"])]
        if text := query.get("q", "").casefold():
            issues = [i for i in issues if text in f"{i['title']}\n{i['body']}".casefold()]
        if "since" in query:
            since = _time(query["since"])
            issues = [issue for issue in issues if _time(issue["updated_at"]) >= since]
        return issues

    def _update(self, issue: Json, request: ProviderRequest) -> Reply:
        changes = json_body(request, _ISSUE_CHANGES)
        for name in changes.keys() & _SCHEMAS["IssueChanges"]["properties"].keys():
            issue[name] = changes[name]
        issue["updated_at"] = timestamp()
        return Reply.of_json(issue)

    def _delete(self, issue: Json) -> Reply:
        del self._issues[str(issue["id"])]
        self._comments = [each for each in self._comments if each["issue_id"] != issue["id"]]
        return Reply(204)

    def _list_comments(self, issue: Json, request: ProviderRequest) -> Reply:
        return page_of(request, [c for c in self._comments if c["issue_id"] == issue["id"]])

    def _add_comment(self, issue: Json, request: ProviderRequest) -> Reply:
        fields = json_body(request, _NEW_COMMENT)
        comment = {
            "id": self._next_id("comment"),
            "issue_id": issue["id"],
            "body": fields["body"],
            "created_at": timestamp(),
            "request_key": request.headers.get("idempotency-key"),
        }
        self._comments.append(comment)
        return Reply.of_json(comment, 201)


def _time(text: str) -> datetime:
    with suppress(ValueError):
        if (time := datetime.fromisoformat(text)).tzinfo:
            return time
    raise Refusal(422, "since must be an ISO 8601 time with its offset")
