"""Naming a person by address or subject, and changing roles without surprises."""

from uuid import uuid4

import pytest

from tests.support.client import refusal
from tests.support.factories import ContactFactory
from tests.support.studio import ok
from workflows.models import Membership


@pytest.fixture
def ada(db):
    return ContactFactory(subject=str(uuid4()), name="Ada", email=f"Ada.k+{uuid4()}@Example.test")


def add(studio, who, role="binder"):
    return studio.api.post(f"{studio.url}/roles", json={"person": who, "role": role})


def put(studio, who, **body):
    return studio.api.put(f"{studio.url}/roles/{who}", json=body)


def roles(studio):
    listed = ok(studio.api.get(f"{studio.url}/roles"))["roles"]
    return {each["subject"]: each["role"] for each in listed}


def test_an_address_in_any_case_names_its_person(shared_studio, person, ada):
    assert ok(add(shared_studio, ada.email.lower())) == {"subject": ada.subject, "role": "binder"}
    assert ok(put(shared_studio, ada.email.upper(), role="author"))["subject"] == ada.subject
    assert roles(shared_studio)[ada.subject] == "author"

    person.delete(f"{shared_studio.url}/roles/{ada.email}").raise_for_status()

    assert ada.subject not in roles(shared_studio)


def test_what_names_nobody_is_refused(shared_studio, owner, ada):
    for who in ("nobody@example.test", "Ada", ada.subject[:-1]):
        assert refusal(add(shared_studio, who)) == (404, "PERSON_NOT_FOUND")
        assert refusal(put(shared_studio, who, role="binder")) == (404, "PERSON_NOT_FOUND")
    assert list(roles(shared_studio)) == [owner.id]


def test_case_is_ignored_beyond_ascii_but_a_lookalike_is_another_address(shared_studio):
    ake = ContactFactory(subject=str(uuid4()), email=f"åke@{uuid4()}.test")
    lookalike = ake.email.replace("k", "\N{KELVIN SIGN}")

    assert refusal(add(shared_studio, lookalike)) == (404, "PERSON_NOT_FOUND")
    assert ok(add(shared_studio, ake.email.upper()))["subject"] == ake.subject


def test_an_address_that_two_people_have_had_names_neither(shared_studio, ada):
    ContactFactory(subject=str(uuid4()), email=ada.email.lower())

    assert refusal(add(shared_studio, ada.email)) == (409, "PERSON_AMBIGUOUS")


def test_a_subject_needs_no_sign_in_and_is_stored_as_nyxid_writes_it(shared_studio):
    subject = str(uuid4())

    assert ok(add(shared_studio, subject.upper()))["subject"] == subject


def test_only_an_admin_learns_whether_an_address_is_known(colleague):
    assert refusal(add(colleague("binder"), "nobody@example.test")) == (403, "ROLE_REQUIRED")


def test_adding_a_member_again_keeps_their_role(shared_studio, ada):
    ok(add(shared_studio, ada.email, "admin"))

    assert refusal(add(shared_studio, ada.email, "viewer")) == (409, "ALREADY_IN_SCOPE")
    assert ok(add(shared_studio, ada.subject, "admin"))["role"] == "admin"


def test_a_change_from_a_role_that_is_gone_is_refused(shared_studio, person, ada):
    stale = {"role": "runner", "previous_role": "viewer"}
    ok(add(shared_studio, ada.email, "author"))

    assert refusal(put(shared_studio, ada.subject, **stale)) == (409, "ROLE_CONFLICT")
    person.delete(f"{shared_studio.url}/roles/{ada.subject}").raise_for_status()
    assert refusal(put(shared_studio, ada.subject, **stale)) == (409, "ROLE_CONFLICT")
    assert ada.subject not in roles(shared_studio)


def test_a_stored_role_that_names_nobody_can_be_removed(shared_studio, person, owner, ada):
    Membership.objects.create(scope_id=shared_studio.scope_id, subject=ada.email, role="binder")

    person.delete(f"{shared_studio.url}/roles/{ada.email}").raise_for_status()

    assert list(roles(shared_studio)) == [owner.id]
