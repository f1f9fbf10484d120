"""An auditor's two files, however they were saved."""

import json
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from connected_services import limits
from connected_services.audit_chain import files, verify_command
from tests.support.environment import without_product_settings
from tests.support.stack import AEVATAR, CHECKOUT


def test_verify_needs_no_settings_and_leaves_nothing_behind(trail, export, tmp_path):
    trail.verify(export)
    broken = {"PYTHONPATH": str(CHECKOUT), "DATABASE_URL": "nonsense", "VAULT_KEYS": "nonsense"}

    result = subprocess.run(
        [*AEVATAR, "audit", "verify", "audit.jsonl", "--key", "audit.pem"],
        env=without_product_settings() | broken,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert (result.returncode, result.stderr) == (0, "")
    assert f"Head:     {json.loads(export[0])['head']}" in result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.jsonl", "audit.pem"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_or_passed_through_jq_still_verify(trail, export, encoding):
    rewritten = [
        json.dumps(json.loads(line, parse_int=float), sort_keys=True, ensure_ascii=False)
        for line in export
    ]
    key = ["Our gateway's key:", *trail.command("public-key").splitlines()]
    saved, saved_key = ("\r\n".join([*each, "", ""]).encode(encoding) for each in (rewritten, key))

    assert trail.problems(saved, key=saved_key) == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "The export is empty."),
        (b"\x1f\x8b\x08\x00\xff", "Line 1 is not the header"),
        (b"[" * 100_000, "Line 1 is not the header"),
        (b'\n{"type": "row", "id": 1e999}', "Line 2 is not the header"),
        (b'{"type": "export", "format": "aevatar.audit.v2"}', "format is not aevatar.audit.v1"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_export_is_called_that(trail, content, words):
    status, printed = trail.verify(content)

    assert status == 2
    assert words in printed


def test_a_file_that_is_no_key_is_called_that(trail, export, tmp_path):
    key = trail.command("public-key")
    other_kind = files.key_file({"": ec.generate_private_key(ec.SECP256R1()).public_key()})
    cases = {
        "\n".join(export): "is not a key file",
        key + key[:50]: "cut short",
        key.replace("MCow", "M"): "damaged",
        other_kind: "not Ed25519",
    }

    for content, words in cases.items():
        status, printed = trail.verify(export, key=content.encode())
        assert (status, words in printed) == (2, True), printed
    assert verify_command.main([str(tmp_path / "audit.jsonl"), "--key", str(tmp_path)]) == 2
    assert "Is a directory" in trail.capsys.readouterr().err


def test_another_gateways_key_verifies_nothing(trail, export):
    other = files.key_file({"": ed25519.Ed25519PrivateKey.generate().public_key()})

    (problem,) = trail.problems(export, key=other.encode())

    assert f"names the key {json.loads(export[0])['key']}, and the key file holds only" in problem


@pytest.mark.past_limit("LINE_CHARS", "KEY_FILE_CHARS")
def test_a_huge_line_or_key_file_is_refused(trail, export):
    key = trail.command("public-key").ljust(limits.KEY_FILE_CHARS + 1).encode()

    assert "no line of an export" in trail.verify([export[0], "x" * (limits.LINE_CHARS + 1)])[1]
    assert "is not a key file" in trail.verify(export, key=key)[1]


@pytest.mark.past_limit("PROBLEMS_FOUND", "PROBLEMS_SHOWN")
def test_checking_stops_when_too_much_is_wrong(trail, export):
    problems = trail.problems([export[0], *["x"] * (limits.PROBLEMS_FOUND + 5)])

    assert problems[0].endswith(f"stopped at line {limits.PROBLEMS_FOUND + 2}.")
    assert len(problems) == limits.PROBLEMS_SHOWN + 1
