"""Publishing skills to an Ornn of a test's own, and loading them as an agent would."""

import base64
import io
import json
import warnings
import zipfile

from tests.support.client import TOOLS


def skill_md(name="guide", body="Read issues with GET /issues.\n", needs=()):
    return (
        f"---\nname: {name}\ndescription: All about {name}.\n"
        f"metadata:\n  category: plain\n  depends-on: {json.dumps(list(needs))}\n---\n{body}"
    )


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    """`files` is a mapping, or pairs if a name repeats. A name may be a ZipInfo."""
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w", compression) as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate name")
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return package.getvalue()


class Ornn:
    """One account's connection to Ornn. It starts empty, unless it joins another's `registry`."""

    def __init__(self, sandbox, owner, registry=None, **settings):
        joined = {"skills_of": registry.service.id} if registry else {}
        self.service = sandbox.service(owner, "ornn", **joined, **settings)

    def publish(self, name="guide", version="1.0", package=None, needs=(), files=None, **options):
        """Gives the pin, as NyxID would hold it."""
        if package is None:
            package = zipped({"SKILL.md": skill_md(name, needs=needs), **(files or {})})
        order = {"name": name, "version": version, "base64": base64.b64encode(package).decode()}
        return self._control("POST", "", order | options)

    def delete(self, pin):
        self._control("DELETE", f"/{pin['name']}/versions/{pin['version']}")

    def paths(self):
        """Of the requests that reached the proxy."""
        return [request["path"] for request in self.service.proxy_requests()]

    def _control(self, method, path, order=None):
        route = f"/services/{self.service.id}/skills{path}"
        return self.service.sandbox.control(method, route, order)


def recommend(service, pin, *dependencies):
    service.update(catalog_skill_refs=[pin | {"dependencies": list(dependencies)}])
    return pin


def reference(pin):
    """A pin in the tools' words."""
    return {
        "source": pin["source"],
        "skill_id": pin["skill_id"],
        "literal_version": pin["version"],
        "manifest_digest": f"sha256:{pin['sha256']}",
    }


def load(agent, service, pin, **arguments):
    arguments = {"user_service_id": service.id, **reference(pin), **arguments}
    return agent.tool("load_recommended_skill", arguments)


def use(agent, skill, **arguments):
    return agent.post(f"{TOOLS}/use_skill", json={"skill": skill, **arguments})


def follow(agent, service, pin, method="GET", path="/issues", request=None, **arguments):
    """Make a document request."""
    described = {"method": method, "relative_path": path, "skill_ref": reference(pin)}
    return agent.invoke(service, document_request=described | (request or {}), **arguments)


def failure(response):
    """The code of a load that was tried and failed, once its shape has been checked."""
    document = response.raise_for_status().json()
    assert document["loaded"] is False, document
    assert document["message"]
    assert document["next_action"]
    assert not document.keys() & {"main_document", "text", "content"}
    return document["error"]
