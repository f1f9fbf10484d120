"""Finds whom someone means by an e-mail address or a NyxID subject."""

from uuid import UUID

from approvals.models import Contact
from foundation.refusals import Refusal

_ASK_FOR_SUBJECT = "give their NyxID subject, which they find at the foot of their inbox."


def subject_of(address_or_subject: str) -> str:
    """Return the person's subject. Only a subject can name someone who is not known here yet."""
    if subject := parse_subject(address_or_subject):
        return subject
    if "@" not in address_or_subject:
        message = "This is neither an e-mail address nor a NyxID subject."
        next_action = f"Give the address that they sign in with, or {_ASK_FOR_SUBJECT}"
        raise Refusal("PERSON_NOT_FOUND", message, next_action, status=404)
    # A contact has only an address that NyxID has verified.
    known = Contact.objects.exclude(email="").values_list("subject", "email")
    found = [subject for subject, email in known if _is_same_address(email, address_or_subject)]
    if not found:
        message = "Nobody with this verified address has signed in here."
        next_action = f"Ask them to sign in once, or {_ASK_FOR_SUBJECT}"
        raise Refusal("PERSON_NOT_FOUND", message, next_action, status=404)
    if len(found) > 1:
        message = "More than one person has signed in with this address."
        raise Refusal("PERSON_AMBIGUOUS", message, f"To say which, {_ASK_FOR_SUBJECT}", status=409)
    return found[0]


def parse_subject(text: str) -> str | None:
    """Return the subject as NyxID writes it, or None if the text is plainly not one."""
    if Contact.objects.filter(pk=text).exists():
        return text
    try:
        return str(UUID(text))
    except ValueError:
        return None


def name_of(subject: str) -> str:
    return str(Contact.objects.filter(pk=subject).first() or subject)


def _is_same_address(one: str, other: str) -> bool:
    # SQLite folds only ASCII. Both ways, so that the Kelvin sign does not pass for a K.
    return one.lower() == other.lower() and one.upper() == other.upper()
