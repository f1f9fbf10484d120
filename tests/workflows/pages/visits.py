"""A workflow's pages, as a signed-in client without a browser uses them."""

import html
import re
from dataclasses import dataclass

from tests.support.studio import Run, Studio, ok
from workflows.models import Workflow

HOSTILE = "<img src=x onerror=alert(1)></textarea></script>"


def words(markup):
    """What a reader sees."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def section(markup, name):
    return words(re.search(rf'id="{name}"[^>]*>(.*?)</section>', markup, re.DOTALL)[1])


def values(markup, name):
    return [html.unescape(each) for each in re.findall(rf'name="{name}" value="([^"]*)"', markup)]


def confirming_all(markup):
    return {name: values(markup, name) for name in ("version", "revision", "confirm")}


def run_page(run, route="change"):
    return f"/admin/workflows/run/{run.id}/{route}/"


def approval_page(step):
    return f"/admin/approvals/approval/{step['toolApproval']['approvalRequestId']}/change/"


@dataclass
class Drafted:
    studio: Studio
    workflow: Workflow

    @classmethod
    def create(cls, studio, text, children=None, name="Triage"):
        saved = ok(
            studio.drafts("POST", workflowName=name, yaml=text, inlineWorkflowYamls=children)
        )
        return cls(studio, Workflow.objects.get(workflow_id=saved["workflowId"]))

    @property
    def studio_url(self):
        return self.workflow.studio_url

    def url(self, route):
        return f"/admin/workflows/workflow/{self.workflow.pk}/{route}/"

    def now(self):
        return Workflow.objects.get(pk=self.workflow.pk)

    def save(self, text, **fields):
        path = f"/{self.workflow.workflow_id}"
        ok(self.studio.drafts("PUT", path, yaml=text, baseVersion=self.now().version, **fields))

    def bind(self, binder, **modes):
        form = confirming_all(binder.read_page(self.url("bind")))
        response = binder.post(self.url("bind"), data=form | modes)
        assert response.is_redirect, words(response.text)
        return self

    def start(self, runner, prompt=""):
        """Starts a run from the browser, and follows it over the API as the draft's author."""
        revision = values(runner.read_page(self.studio_url), "revision")
        started = runner.post(self.url("run"), data={"revision": revision, "prompt": prompt})
        member_url = f"{self.studio.url}/members/{self.workflow.member_id}"
        return Run(self.studio.api, member_url, started.headers["Location"].split("/")[-3])
