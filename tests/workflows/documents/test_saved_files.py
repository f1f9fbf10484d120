"""Files that LibreOffice saved, read by a run."""

import json
from pathlib import Path

import pytest

from tests.support.studio import step, workflow
from tests.workflows.test_files import upload

pytestmark = pytest.mark.usefixtures("worker")


def extracted(studio, name, **arguments):
    read = step("read", "tool_call", tool="document_extract", arguments=json.dumps(arguments))
    file = upload(Path(__file__).with_name(name).read_bytes(), name, None)
    return json.loads(studio.bind(workflow(read)).run(inputParts=[file])["finalOutput"])


def test_a_docx_is_read_whole(studio):
    output = extracted(studio, "claim.docx")

    assert output["text"].split("\n") == [
        "[header] Draft only",
        "Pay 900 EUR. The claim is not approved.",
        "Net[footnote 1] on page 1[comment 1]",
        "See the box.",
        "Boxed",
        "4. Terms",
        "(a) Late fee",
        "5. Notice",
        "Wide\t\tCredit",
        "Tall\t5\t",
        "\t\t[a | b] [c | d]",
        "[footer] Void after May",
        "[footnote 1] Without tax",
        "[comment 1] Check this",
    ]
    assert (output["truncated"], output["unread"]) == (False, [])


def test_a_pdf_keeps_its_columns_and_its_form_values(studio):
    output = extracted(studio, "statement.pdf")

    lines = output["text"].split("\n")
    debit, credit = ([cell.strip() for cell in line.split("|")[3:5]] for line in lines[2:4])
    assert (debit, credit) == (["900.00", ""], ["", "900.00"])
    heading, debit, credit = lines[6:9]
    assert debit.index("900.00") + 6 == heading.index("Debit") + 5
    assert credit.index("900.00") == heading.index("Credit")
    assert [" ".join(line.replace("|", "").split()) for line in lines[-3:]] == [
        "Payee: [payee: Harbor Ltd]",
        "Approved: [approved: ☐]",
        "Urgent: [urgent: ☒]",
    ]
    assert (output["truncated"], output["unread"]) == (False, ["page 2, which has no text"])


@pytest.mark.parametrize("name", ["claim.docx", "statement.pdf"])
def test_a_document_that_is_cut_says_so(studio, name):
    output = extracted(studio, name, maxChars=10)

    assert (len(output["text"]), output["truncated"], output["unread"]) == (10, True, [])
