from django.db import models

from approvals.models import Rule
from connected_services.models.call import Call


class Spend(models.Model):
    """What one call takes from one rule's budget, unless the call comes to nothing."""

    # Without a constraint, so that deleting a rule cannot fail a call that is being charged to it.
    rule = models.ForeignKey(Rule, models.CASCADE, "+", db_constraint=False, db_index=False)
    call = models.ForeignKey(Call, models.CASCADE, "+", db_index=False)
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    charged_at = models.DateTimeField()
    # The rule's expression at that time. Amounts by another one do not add up with these.
    summed = models.TextField(blank=True)
    # As text, because SQLite would round a decimal.
    amount = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["call", "rule"], name="one_spend_each")]
        indexes = [models.Index(fields=["rule", "owner", "caller", "charged_at"])]

    def __str__(self) -> str:
        return f"{self.amount} for {self.call_id}"
