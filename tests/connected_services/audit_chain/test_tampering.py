"""Whatever is done to an export, or to the database before it, `verify` says where."""

import hashlib
import json

import pytest
import rfc8785
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from django.db import transaction

from connected_services.audit_chain import sealing
from connected_services.models import AuditEvent, AuditSeal


def edited(lines, number, old, new):
    assert old in lines[number - 1]
    return [line.replace(old, new) if n == number else line for n, line in enumerate(lines, 1)]


def arranged(lines, *numbers):
    return [lines[number - 1] for number in numbers]


def head_of(lines):
    return json.loads(lines[0])["head"]


def test_an_export_can_be_checked_as_the_manual_says_without_our_code(trail, export):
    key = load_pem_public_key(trail.command("public-key").encode())
    header, *rest = map(json.loads, export)
    previous, listed = None, []

    def sha256(line):
        return hashlib.sha256(rfc8785.dumps(line)).hexdigest()

    for line in (header, *rest):
        if line["type"] == "row":
            assert listed.pop(0) == [line["id"], line["created_at"], sha256(line)]
            continue
        if line["type"] == "seal":
            assert (line["previous"], listed) == (previous, [])
            previous, listed = sha256(line), list(line["rows"])
        assert line["key"] == hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]
        key.verify(bytes.fromhex(line.pop("signature")), rfc8785.dumps(line))

    assert (previous, listed, len(rest)) == (header["head"], [], 12)
    assert trail.verify(export)[1].splitlines()[:2] == ["Verified", "Rows:     9"]


@pytest.mark.parametrize(
    ("old", "new"),
    [('"success"', '"denied"'), (',"outcome":"success"', ""), ("}", ',"actor":"someone"}')],
)
def test_a_changed_row_is_named(trail, export, old, new):
    assert trail.problems(edited(export, 8, old, new)) == ["Row 15 (line 8) was changed."]


@pytest.mark.parametrize(
    ("numbers", "problems"),
    [
        ([*range(1, 8), *range(9, 14)], ["Row 15 was removed."]),
        (
            [*range(1, 7), 8, 7, *range(9, 14)],
            ["Row 14 (line 8) was reordered: it belongs before row 15."],
        ),
        (
            [1, 2, 4, 5, 6, 7, 3, *range(8, 14)],
            ["Row 11 (line 7) was reordered: it is not under its own seal."],
        ),
        (
            [*range(1, 9), *range(8, 14)],
            ["Row 15 (line 9) was added or repeated: no seal lists it here."],
        ),
        (
            [*range(1, 6), *range(10, 14)],
            ["Rows were removed or reordered before row 17: seal 2 is missing after row 13."],
        ),
        (
            [1, *range(6, 14)],
            ["Rows were removed or reordered before row 14: seal 1 is missing."],
        ),
        (range(1, 13), ["Row 19 was removed, or the file was cut short."]),
        (range(1, 6), ["The file was cut short: seals 2 to 3 are missing after row 13."]),
        ([*range(1, 14), 1], ["Line 14 starts a second export."]),
    ],
)
def test_removed_reordered_and_added_rows_are_named(trail, export, numbers, problems):
    assert trail.problems(arranged(export, *numbers)) == problems


def test_no_cut_no_lost_line_and_no_swap_passes(trail, export):
    whole, key = "\n".join(export).encode(), trail.command("public-key").encode()
    spoilt = [whole[:length] for length in range(0, len(whole), 97)]
    for at in range(len(export)):
        spoilt.append(export[:at] + export[at + 1 :])
        for to in range(at):
            swapped = list(export)
            swapped[at], swapped[to] = swapped[to], swapped[at]
            spoilt.append(swapped)

    assert [each for each in spoilt if trail.verify(each, key=key)[0] == 0] == []


def test_a_header_cannot_be_edited_to_hide_a_cut(trail, export):
    shortened = edited(export[:9], 1, '"last_seal":3', '"last_seal":2')

    assert trail.problems(shortened) == [
        "The header was changed: its signature does not fit. Nothing else was checked."
    ]


def test_a_second_outcome_cannot_hide_before_the_signed_one(trail, export):
    assert trail.problems(edited(export, 8, "{", '{"outcome":"denied",')) == [
        "Line 8 is damaged: it is no row and no seal.",
        "Row 15 was removed.",
    ]


def test_rows_changed_or_deleted_in_the_database_are_named(trail, export):
    AuditEvent.objects.filter(id=12).update(outcome="denied")
    AuditEvent.objects.filter(id=18).delete()

    assert trail.problems() == ["Row 12 (line 4) was changed.", "Row 18 was removed."]


def test_mending_the_hash_in_the_database_breaks_the_signature(trail, export):
    AuditEvent.objects.filter(id=15).update(outcome="denied")
    before, after = (
        hashlib.sha256(rfc8785.dumps(json.loads(lines[7]))).hexdigest()
        for lines in (export, trail.export())
    )
    AuditSeal.objects.filter(number=2).update(line=export[5].replace(before, after))

    assert trail.problems() == [
        "The seal of rows 14 to 16 (line 6) was changed: its signature does not fit."
    ]


@pytest.mark.parametrize("line", [None, "", "[1]", "{", '{"type":"seal","rows":[7,[1]]}'])
@pytest.mark.parametrize("number", [1, 2])
def test_a_seal_that_was_deleted_or_spoilt_in_the_database_shows(trail, export, number, line):
    seal = AuditSeal.objects.filter(number=number)
    seal.delete() if line is None else seal.update(line=line)

    assert "seal" in trail.problems()[0]


def test_a_seal_from_a_fork_of_the_chain_does_not_fit(trail, export):
    with transaction.atomic():
        AuditSeal.objects.filter(number__gte=2).delete()
        AuditEvent.objects.filter(id__gte=17).delete()
        sealing.sweep()
        fork = trail.export()
        transaction.set_rollback(True)

    assert trail.problems([*export[:5], *fork[5:], *export[9:]]) == [
        "The seal of rows 17 to 19 (line 10) belongs to another chain than the seal before it."
    ]
    assert trail.problems([fork[0], *export[1:9]]) == [
        "The last seal is not the one that the header names."
    ]


def test_only_an_earlier_head_shows_that_the_newest_seals_were_made_again(trail, export):
    trail.seal(20)
    assert trail.problems(None, "--head", head_of(export).upper()) == []

    AuditSeal.objects.filter(number__gte=3).delete()
    AuditEvent.objects.filter(id=18).update(outcome="denied")

    assert trail.problems() == []
    (problem,) = trail.problems(None, "--head", head_of(export))
    assert problem.startswith("No seal has the earlier head.")
