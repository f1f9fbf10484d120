"""The `browse` fixture fails any test whose pages break the policy. This is the policy itself."""

import pytest

STRICT = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "connect-src": "'self'",
    "img-src": "'self' data:",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
INJECT = """() => new Promise(resolve => {
    document.addEventListener("securitypolicyviolation", event => resolve(event.violatedDirective));
    document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = 1"}));
    if (window.ran) resolve("it ran");
})"""


def test_every_kind_of_page_has_the_one_strict_policy(visit, owner):
    visitor = visit(owner)
    pages = [
        visit().get("/admin/login/"),
        visitor.get("/admin/"),
        visitor.get("/api/docs"),
        visitor.get("/static/aevatar/icon.svg"),
        visitor.get("/no-such-page"),
        visitor.get("/admin/", headers={"Host": "elsewhere.example"}),
        visitor.post("/admin/logout/", headers={"X-CSRFToken": "wrong"}),
    ]

    assert [page.status_code for page in pages] == [200, 200, 200, 200, 404, 400, 403]
    for page in pages:
        directives = page.headers["Content-Security-Policy"].split("; ")
        assert dict(each.split(" ", 1) for each in directives) == STRICT, page.url


@pytest.mark.parametrize("path", ["/admin/login/", "/api/docs"])
def test_chromium_runs_no_injected_script(browser, site, path):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site + path)

        assert page.evaluate(INJECT) == "script-src-elem"
