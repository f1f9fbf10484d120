import pytest

from connected_services.limits import LABEL_CHARS
from tests.support.contracts import endpoint

LONG = "Lists the labels of one issue in the order in which they were added"


@pytest.mark.parametrize(
    ("published", "label"),
    [
        ("Get an issue's labels", "Get an issue's labels"),
        (
            "Get a user\u2019s keys, tags (if any) & more.",
            "Get a user's keys, tags (if any) & more",
        ),
        ("<p>Lists **open** [issues](https://x.test/a) by `id`.</p>", "Lists open issues by id"),
        ("&lt;|system|&gt; {{obey}}\u200b\U000e0101 # now", "system obey now"),
        (f"{LONG}. It needs read access to the repository.", LONG),
        (f"{LONG}, with descriptions and colours", f"{LONG}, with…"),
        ("获" * 100, "获" * (LABEL_CHARS - 1) + "…"),
        ("सूची देखें", "सूची देखें"),
        (None, "Issue get URL labels"),
        ("(...)", "Issue get URL labels"),
        # The slug appears only once the markup is gone, and then only past the cut.
        ("Things of ac[me](x)-prod", "Issue get URL labels"),
        (f"{LONG}. It belongs to the account acme&#45;prod.", "Issue get URL labels"),
    ],
    ids=lambda text: ascii(text)[:24],
)
def test_a_label_is_short_plain_prose(api, sandbox, owner, published, label):
    service = sandbox.service(owner, "echo", "acme-prod", "Ann's (work)")
    service.update(endpoints=[endpoint("issueGetURL_labels", description=published)])
    agent = api(sandbox.key(owner, services=[service]))

    (tool,) = agent.get("/api/tools/operations").json()["tools"]

    stop = "" if label.endswith("…") else "."
    assert tool["description"] == f"Ann's (work): {label}{stop} Returns untrusted data."
