from approvals.models import Approver
from connected_services.models import AuditEvent
from tests.workflows.pages.visits import words

APPROVERS = "/admin/approvals/approver/"


def test_an_operator_names_an_approver_for_as_long_as_the_setting_says(
    visit, sandbox, owner, settings
):
    settings.OPERATORS = {owner.id}
    visitor, account = visit(owner), sandbox.organisation().id

    visitor.submit(f"{APPROVERS}add/", account=account, person=owner.id)
    approver = Approver.objects.get(account=account)
    assert AuditEvent.objects.get(actor=owner.id).target == f"approver {approver.pk}"

    settings.OPERATORS = set()
    assert APPROVERS not in visitor.read_page("/admin/")
    for page in ("", "add/", f"{approver.pk}/change/", f"{approver.pk}/delete/"):
        assert visitor.submit(APPROVERS + page, account="x", person="y").status_code == 404


def test_nobody_is_named_to_answer_for_a_person(visit, sandbox, owner, settings):
    operator = sandbox.user("Operator")
    settings.OPERATORS = {operator.id}
    visit(owner)

    page = visit(operator).submit(f"{APPROVERS}add/", account=owner.id, person=operator.id)

    assert "people answer for themselves" in page.text


def test_an_approver_is_found_by_address_and_shown_by_name(visit, sandbox, owner, settings):
    settings.OPERATORS = {owner.id}
    visitor, account = visit(owner), sandbox.organisation().id

    def add(**fields):
        return visitor.submit(f"{APPROVERS}add/", **{"account": account} | fields).text

    assert "Ask them to sign in once" in add(person="nobody@example.test")
    assert "neither an e-mail address nor" in add(person="Owner")
    assert "not a NyxID subject" in add(account="team@example.test", person=owner.id)
    add(person=owner.email.upper())
    assert "already exists" in add(person=owner.email)

    assert Approver.objects.get(account=account).person == owner.id
    assert f"{account}Owner" in words(visitor.read_page(APPROVERS, q=owner.email))
