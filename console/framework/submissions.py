"""Makes every form idempotent: a repeated submission gets the first one's result."""

import json
from collections.abc import Callable, Iterable
from uuid import UUID

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import APIException

from connected_services.execution import capacity
from console import limits
from console.models import FormSubmission
from console.sign_in.person import person_of
from foundation.refusals import Refusal
from foundation.watching import Watch

_submissions = Watch(FormSubmission, "has_ended")


def submit_once(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """Run the view, unless this form was already submitted from this page with these values.

    A view that acts must answer with a redirect. A refusal or a page, such as a form with errors,
    means that nothing was done, so a repeat runs the view again.
    """
    if (key := _key_of(request)) is None:
        return view()
    oldest = timezone.now() - limits.SUBMISSION_RETENTION
    FormSubmission.objects.filter(created_at__lt=oldest).delete()
    while True:
        submission, is_first = FormSubmission.objects.get_or_create(pk=key)
        if is_first:
            return _run(request, view, key)
        if submission.has_ended or not _wait_for(request, submission):
            return _replay(request, submission)


def _key_of(request: HttpRequest) -> UUID | None:
    # Django masks the CSRF token afresh for each page that it renders, so no form needs an id.
    if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
        return None
    files = [[each.name, each.size] for _, uploads in request.FILES.lists() for each in uploads]
    sent = [person_of(request).subject, request.path, list(request.POST.lists()), files]
    # Keyed, because a form may hold a secret.
    digest = salted_hmac("aevatar.submission.v1", json.dumps(sent), algorithm="sha256").digest()
    return UUID(bytes=digest[:16])


def _run(request: HttpRequest, view: Callable[[], HttpResponse], key: UUID) -> HttpResponse:
    submission = FormSubmission.objects.filter(pk=key)
    try:
        response = view()
    except (APIException, Http404, PermissionDenied):
        submission.delete()
        raise
    except Exception:
        submission.update(has_ended=True)
        raise
    if isinstance(response, HttpResponseRedirect):
        told = json.dumps(_queue_messages(request, []), cls=MessageEncoder)
        submission.update(has_ended=True, location=response.url, messages=told)
    else:
        submission.delete()
    return response


def _wait_for(request: HttpRequest, submission: FormSubmission) -> bool:
    """Wait until the submission ends or is deleted. Return False if it takes too long."""
    left = submission.created_at + limits.SUBMISSION_WAIT - timezone.now()
    with capacity.waiting_requests.one_for(person_of(request).identity) as has_slot:
        return has_slot and _submissions.wait_for_change(submission.pk, 0, left.total_seconds())


def _replay(request: HttpRequest, submission: FormSubmission) -> HttpResponse:
    if not submission.location:
        raise Refusal(
            "FORM_ALREADY_SENT",
            "This form was already sent, and its result is not known yet. It was not sent again.",
            "Open the page afresh to see whether it took effect.",
            status=409,
        )
    _queue_messages(request, json.loads(submission.messages, cls=MessageDecoder))
    return HttpResponseRedirect(submission.location)


def _queue_messages(request: HttpRequest, more: Iterable[Message]) -> list[Message]:
    """Add the messages that are not queued for the next page yet, and return all that are."""
    # Reading the queue empties it.
    queued = list(messages.get_messages(request))
    queued += [message for message in more if message not in queued]
    for message in queued:
        messages.add_message(request, message.level, message.message)
    return queued
