from django.db import models


class Pace(models.Model):
    """One row, through which every worker of every host shares NyxID's rate limit."""

    next_turn_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Next turn at {self.next_turn_at}"
