"""Sent inside the transaction that makes the change, so listeners commit or fail with it."""

from django.dispatch import Signal

# approval: Approval, now approved, denied, expired or withdrawn.
approval_closed = Signal()

# record: the Rule or Approver; actor: the person's subject; change: "saved" or "deleted".
policy_changed = Signal()

# person: whoever tried to decide or to change a rule without being allowed to; route: its name.
decision_refused = Signal()
