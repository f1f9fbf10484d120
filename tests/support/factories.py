"""Rows that a person would make in the admin. Give each an owner or a service of the test's own."""

import factory
from factory.django import DjangoModelFactory


class ProfileFactory(DjangoModelFactory):
    class Meta:
        model = "connected_services.OperationProfile"

    class Params:
        # Pages through the sandbox tracker's issues, looking for our idempotency key.
        reads_back = factory.Trait(
            path="/issues",
            read_back_path="/issues",
            records="items",
            marker="request_key",
            complete_when="has_more == `false`",
            next_page="next_cursor",
            page_parameter="cursor",
        )

    name = factory.Sequence("Profile {}".format)
    method = "POST"

    @classmethod
    def _create(cls, model, **fields):
        profile = model(**fields)
        profile.full_clean()
        profile.save()
        return profile


class ApproverFactory(DjangoModelFactory):
    class Meta:
        model = "approvals.Approver"


class ContactFactory(DjangoModelFactory):
    class Meta:
        model = "approvals.Contact"

    email = factory.Sequence("person-{}@example.test".format)


class RuleFactory(DjangoModelFactory):
    """Saved without the checks that a rule's form and the API make."""

    class Meta:
        model = "approvals.Rule"

    position = 1
    decision = "deny"
