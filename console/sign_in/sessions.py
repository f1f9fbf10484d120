"""Starting and ending a browser's session. The session holds an id, never a token."""

from uuid import UUID

from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone

from approvals.models import Contact
from connected_services.models import SignIn
from connected_services.nyxid.identity import Account
from connected_services.sign_in.oidc import Tokens
from console.sign_in import tokens

_SESSION_KEY = "sign_in"


def start(request: HttpRequest, account: Account, granted: Tokens) -> None:
    if earlier := sign_in_id(request):
        tokens.drop(earlier)
    _delete_expired(request)
    Contact.objects.update_or_create(
        subject=account.subject, defaults={"name": account.name, "email": account.verified_email}
    )
    user, _ = User.objects.get_or_create(
        username=account.subject, defaults={"password": make_password(None)}
    )
    auth.login(request, user)
    request.session[_SESSION_KEY] = str(tokens.keep(account.subject, granted).pk)


def end(request: HttpRequest) -> None:
    if current := sign_in_id(request):
        tokens.drop(current)
    auth.logout(request)


def sign_in_id(request: HttpRequest) -> UUID | None:
    stored = request.session.get(_SESSION_KEY)
    return UUID(stored) if stored else None


def _delete_expired(request: HttpRequest) -> None:
    # Their tokens expire in the vault separately.
    SignIn.objects.filter(expires_at__lte=timezone.now()).delete()
    request.session.clear_expired()
