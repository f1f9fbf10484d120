"""Ornn's read routes, as one account sees them through NyxID's proxy."""

import io
import math
import zipfile
from http import HTTPStatus

from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.builtin import BuiltInProvider, route_of
from nyxid_sandbox.providers.skill_registry import Skill, SkillRegistry, Version
from nyxid_sandbox.wire import Json, new_id

SLUG = "ornn-api"
# Later releases answer with RFC 9457 problems, and earlier ones with their usual envelope.
ERROR_SHAPES = ("problem", "envelope")


class OrnnError(Exception):
    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.code = status, code


class Ornn(BuiltInProvider):
    base_url = URL("https://ornn.example.test")

    def __init__(self, registry: SkillRegistry, reader_id: str) -> None:
        super().__init__()
        self.registry, self.reader_id = registry, reader_id
        self.error_shape = "problem"

    def answer(self, request: ProviderRequest) -> Reply:
        try:
            found = self._route(request)
        except OrnnError as error:
            return self._failure(error, request)
        if isinstance(found, bytes):
            return Reply(200, {"content-type": "application/zip"}, found)
        return Reply.of_json({"data": found, "error": None})

    def _route(self, request: ProviderRequest) -> Json | bytes:
        number = request.url.query.get("version")
        match route_of(request):
            case ("GET", "api", "v1", "skills", key):
                return _detail(*self._find(key, number))
            case ("GET", "api", "v1", "skills", key, "json"):
                return _unpacked(*self._find(key, number))
            case ("GET", "api", "v1", "skills", key, "versions"):
                return {"items": [_summary(each) for each in self._skill(key).newest_first()]}
            case ("GET", "api", "v1", "skills", key, "versions", str(number), "download"):
                return self._find(key, number)[1].package
            case ("GET", "api", "v1", "skill-search"):
                return self._search(request)
        raise OrnnError(404, "not_found", "There is no such route")

    def _skill(self, key: str) -> Skill:
        for skill in self.registry.readable_by(self.reader_id):
            if key in (skill.guid, skill.name):
                return skill
        # A private skill looks the same as one that does not exist.
        raise OrnnError(404, "skill_not_found", f"Skill '{key}' not found")

    def _find(self, key: str, number: str | None) -> tuple[Skill, Version]:
        skill = self._skill(key)
        for version in skill.newest_first():
            if number in (None, version.number):
                return skill, version
        raise OrnnError(404, "skill_version_not_found", f"Version '{number}' not found")

    def _search(self, request: ProviderRequest) -> Json:
        query = request.url.query
        text, scope = query.get("q", "").casefold(), query.get("scope", "private")
        page, size = query.get("page", "1"), query.get("pageSize", "20")
        if not all(each.isdecimal() and len(each) < 6 and int(each) for each in (page, size)):
            raise OrnnError(400, "invalid_query", "page and pageSize must be positive numbers")
        found = [
            _detail(skill, skill.newest_first()[0])
            for skill in self.registry.readable_by(self.reader_id)
            if skill.versions
            and scope in ("mixed", "private" if skill.is_private else "public")
            and text in f"{skill.name} {skill.description}".casefold()
        ]
        return {
            "items": found[(int(page) - 1) * int(size) :][: int(size)],
            "total": len(found),
            "page": int(page),
            "pageSize": int(size),
            "totalPages": math.ceil(len(found) / int(size)),
        }

    def _failure(self, error: OrnnError, request: ProviderRequest) -> Reply:
        if self.error_shape == "envelope":
            problem = {"code": error.code.upper(), "message": str(error)}
            return Reply.of_json({"data": None, "error": problem}, error.status)
        document = {
            "type": "about:blank",
            "title": HTTPStatus(error.status).phrase,
            "status": error.status,
            "detail": str(error),
            "instance": request.url.path,
            "code": error.code,
            "requestId": new_id(),
        }
        headers = {"content-type": "application/problem+json"}
        return Reply(error.status, headers, Reply.of_json(document).body)


def _summary(version: Version) -> Json:
    return {
        "version": version.number,
        "skillHash": version.hash,
        "isDeprecated": version.is_deprecated,
    }


def _detail(skill: Skill, version: Version) -> Json:
    return {
        "guid": skill.guid,
        "name": skill.name,
        "description": skill.description,
        "metadata": {"category": "plain"},
        "tags": [],
        "isPrivate": skill.is_private,
        "createdBy": skill.author_id,
        **_summary(version),
    }


def _unpacked(skill: Skill, version: Version) -> Json:
    with zipfile.ZipFile(io.BytesIO(version.package)) as archive:
        files = {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}
    detail = _detail(skill, version)
    kept = {name: detail[name] for name in ("name", "description", "version", "metadata")}
    return kept | {"files": files}
