from django.db import models


class Restore(models.Model):
    """A time when the database went back to a backup, and forgot the calls made since."""

    created_at = models.DateTimeField(auto_now_add=True)
    # Until then, an agent's write may repeat a forgotten one, and a person is asked.
    asks_until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Restore at {self.created_at:%Y-%m-%d %H:%M} UTC"


class Continuity(models.Model):
    """One row, which backups leave out. Without it, the gateway does not start."""

    def __str__(self) -> str:
        return "This database is no unfinished restore"
