"""What this package needs from those above it, which know about calls, NyxID and the audit log."""

from uuid import UUID

from django.db.models import Model

from approvals.frozen import FrozenRequest
from approvals.models import Approval, Rule, StandingApproval
from approvals.people import Person
from foundation.hooks import Hook

# Runs in the transaction that approves, denies, expires or withdraws an approval.
approval_closed: Hook[[Approval], None] = Hook()
# Runs in the transaction that counts a person's approval where more are needed, with their subject.
approval_advanced: Hook[[Approval, str], None] = Hook()
# Runs in the transaction that grants or withdraws a standing approval, with the actor's subject.
standing_changed: Hook[[StandingApproval, str], None] = Hook()
# Runs in the transaction that counts the call with this id against a standing approval.
standing_used: Hook[[StandingApproval, UUID], None] = Hook()
# Runs in the transaction that changes a rule, with the actor's subject and the rule before and
# after. A new rule has no before, and a deleted one no after.
rule_changed: Hook[[str, Model | None, Model | None], None] = Hook()
# Runs when a caller who may not decide or change rules tries to, with the route's name.
decision_refused: Hook[[Person, str], None] = Hook()
# Replaces each name in a rule with the id that calls carry, or raises Django's ValidationError.
resolve_names: Hook[[Person, Rule], None] = Hook()
# Returns the request of the call with this id, or None once its retention has ended.
frozen_request: Hook[[UUID], FrozenRequest | None] = Hook()
