import hashlib

from playwright.sync_api import expect

from tests.support.client import TOOLS
from tests.support.files import MULTIPART, uploaded
from tests.support.pages import PHONE, approval_page, scrolls_sideways


def test_an_approver_sees_a_file_and_an_exact_amount(agent, person, owner, echo, browse):
    person.add_rule("ask", methods=["POST"])
    file_id = uploaded(agent, b"%PDF", "<b>claim.pdf", "application/pdf")["$file"]
    call = f"""{{"user_service_id": "{echo.id}", "method": "POST", "relative_path": "/claims",
      "headers": {{"Content-Type": "{MULTIPART}"}},
      "body": {{"claim": {{"sum": 1.000000000000000001}}, "scan": {{"$file": "{file_id}"}}}}}}"""
    receipt = agent.post(f"{TOOLS}/nyxid_invoke_operation", content=call).json()
    echo.fault(respond={"status": 201, "json": {"id": 1, "number": 122, "html_url": "h" * 200}})

    page = browse(owner, approval_page(receipt), **PHONE)

    body = page.locator("h3:text('Body') + .data")
    for fact in ("1.000000000000000001", "<b>claim.pdf", hashlib.sha256(b"%PDF").hexdigest()):
        expect(body).to_contain_text(fact)
    assert not scrolls_sideways(page)

    page.get_by_role("button", name="Approve").dblclick()
    agent.until(receipt)
    page = browse(owner, f"/admin/connected_services/call/{receipt['call_id']}/change/", **PHONE)

    expect(page.locator("dt:text('Identifiers') + dd")).to_contain_text("number 122")
    assert not scrolls_sideways(page)
    assert len(echo.requests()) == 1
