import secrets

from django.core.validators import RegexValidator

IDENTIFIER_CHARS = 128
validate_identifier = RegexValidator(
    rf"\A[A-Za-z0-9][A-Za-z0-9_.-]{{0,{IDENTIFIER_CHARS - 1}}}\Z",
    f"Use up to {IDENTIFIER_CHARS} letters, digits, dots, hyphens and underscores.",
)


def new_id(kind: str) -> str:
    """Return a random id, so that no id can be derived from another."""
    return f"{kind}-{secrets.token_hex(16)}"
