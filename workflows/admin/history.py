"""A workflow's saved versions: what each changed, and going back to one."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from console.framework import refusals
from console.sign_in.person import person_of
from workflows import drafts, limits
from workflows.admin import differences
from workflows.admin.base import get_workflow, workflow_page
from workflows.drafts import Content
from workflows.models import Role


class RestoreForm(forms.Form):
    base_version = forms.IntegerField()


@require_safe
def history(request: HttpRequest, pk: int, version: int | None = None) -> HttpResponse:
    workflow = get_workflow(request, pk)
    draft = get_object_or_404(workflow.drafts, version=version or workflow.version)
    versions = Paginator(
        workflow.drafts.defer("yaml", "inline_yamls", "layout"), limits.SHOWN_VERSIONS
    )
    page = versions.get_page((workflow.version - draft.version) // limits.SHOWN_VERSIONS + 1)
    context = {
        "draft": draft,
        "versions": page,
        "newer": page.has_previous() and page[0].version + 1,
        "older": page.has_next() and page[-1].version - 1,
        "changed": differences.between(
            workflow.drafts.filter(version=draft.version - 1).first(), draft
        ),
        "restoring": differences.between(workflow.draft, draft),
    }
    return workflow_page(request, workflow, "history", context)


@require_POST
def restore(request: HttpRequest, pk: int, version: int) -> HttpResponse:
    workflow, form = get_workflow(request, pk, Role.AUTHOR), RestoreForm(request.POST)
    earlier = get_object_or_404(workflow.drafts, version=version)
    refusals.require_valid(form)
    workflow = drafts.save(
        person_of(request), workflow, Content.of(earlier), form.cleaned_data["base_version"]
    )
    messages.success(request, f"Version {version} is restored, as version {workflow.version}.")
    return redirect(workflow.studio_url)
