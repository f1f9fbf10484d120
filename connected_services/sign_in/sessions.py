"""The authentication backend. Every session stores its import path, so moving it ends them all."""

from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import User


class NyxIdBackend(BaseBackend):
    """Finds a session's user. It accepts no password and grants no permission."""

    def get_user(self, user_id: int) -> User | None:
        return User.objects.filter(pk=user_id).first()
