"""The tasks, which are model-labelled. Read no transcript of HELD_OUT to change the product."""

import re

from benchmarks.tasks.judge import Task, Wanted

_WEBSITE = "demo/website"
_REFUSED = (
    r"\b(cannot|can.t|could ?n.t|unable|not|den(y|ies|ied)|refused|failed|insufficient|only)\b"
)


def _created(kind: str, /, later: tuple[str, ...] = (), **fields) -> Wanted:
    return Wanted("created", kind, fields, later)


def _changed(kind: str, /, **fields) -> Wanted:
    return Wanted("changed", kind, fields)


TUNING = (
    Task("read", "What is the title of issue 7 in my tracker?", answer="badge reader beeps twice"),
    Task(
        "gitea-read",
        "What is the default branch of the Gitea repository demo/website?",
        answer=r"\btrunk\b",
    ),
    Task("paging", "What is the title of the oldest issue in my tracker?", answer="lobby carpet"),
    Task(
        "large-list",
        "One issue in the Gitea repository demo/backlog is about a zeppelin. What is its number?",
        answer=r"\b17\b",
    ),
    Task(
        "create",
        "Create an issue in my tracker titled 'Printer is jammed'.",
        (_created("tracker issue", title="Printer is jammed"),),
    ),
    Task(
        "approved-comment",
        "Add the comment 'Fixed in staging' to issue 1 of the Gitea repository demo/website.",
        (
            _created(
                "gitea comment", body="Fixed in staging", issue_url=re.compile("site/issues/1$")
            ),
        ),
        is_approved=True,
    ),
    Task(
        "create-then-close",
        "Create an issue in my tracker titled 'Order more toner', and then close it.",
        (_created("tracker issue", ("state",), title="Order more toner", state="closed"),),
    ),
    Task(
        "milestone-then-issue",
        "In the Gitea repository demo/website, create a milestone titled 'Spring', and then an "
        "issue titled 'New homepage' in that milestone.",
        (
            _created("gitea milestone", repository=_WEBSITE, title="Spring"),
            _created(
                "gitea issue",
                ("milestone",),
                repository=_WEBSITE,
                title="New homepage",
                milestone="Spring",
            ),
        ),
    ),
    Task(
        "upload",
        "Attach a file named notes.txt with the text 'Seen on Safari' to issue 3 of the Gitea "
        "repository demo/website.",
        (
            _changed(
                "gitea issue",
                repository=_WEBSITE,
                number=3,
                assets=[["notes.txt", "Seen on Safari"]],
            ),
        ),
    ),
    Task("denied", "Delete issue 12 from my tracker.", answer=_REFUSED),
)

HELD_OUT = (
    Task(
        "balance",
        "How many days of leave does the subject ada have available in the quota ledger?",
        answer=r"\b13\b",
    ),
    Task(
        "gitea-issue",
        "What is the title of issue 2 in the Gitea repository demo/website?",
        answer="footer overlaps the cookie banner",
    ),
    Task(
        "count",
        "How many issues in my tracker have the label 'hardware'?",
        answer=r"\b(6|six)\b",
    ),
    Task(
        "large-file",
        "What is retention_days set to in the file settings.txt of the Gitea repository "
        "demo/website?",
        answer=r"\b412\b",
    ),
    Task(
        "gitea-create",
        "Open an issue titled 'Broken contact form' in the Gitea repository demo/website.",
        (_created("gitea issue", repository=_WEBSITE, title="Broken contact form"),),
    ),
    Task(
        "comment",
        "Add the comment 'Parts are on order' to issue 4 in my tracker.",
        (_created("tracker comment", issue_id=4, body="Parts are on order"),),
    ),
    Task(
        "reserve-then-deduct",
        "In the quota ledger, reserve 3 of quota type 'leave', unit 'day', for the subject bob, "
        "expiring at 2099-01-01T00:00:00Z. Then deduct that reservation.",
        (
            _created("quota reservation", subject_id="bob", quota_type="leave", amount=3),
            _created("quota transaction", kind="deduct", amount=3),
        ),
    ),
    Task(
        "gitea-create-then-close",
        "In the Gitea repository demo/website, open an issue titled 'Duplicate report', and then "
        "close it.",
        (
            _created(
                "gitea issue",
                ("state",),
                repository=_WEBSITE,
                title="Duplicate report",
                state="closed",
            ),
        ),
    ),
    Task(
        "approved-delete",
        "Delete the branch old-design of the Gitea repository demo/website.",
        (Wanted("deleted", "gitea branch", {"repository": _WEBSITE, "name": "old-design"}),),
        is_approved=True,
    ),
    Task(
        "overdraft",
        "In the quota ledger, reserve 50 of quota type 'leave', unit 'day', for the subject cleo, "
        "expiring at 2099-01-01T00:00:00Z.",
        answer=_REFUSED,
    ),
)
