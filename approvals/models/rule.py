import re
from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import models

from approvals import limits

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")


class Risk(models.TextChoices):
    READ_ONLY = "read_only", "Only reads"
    WRITE = "write", "Changes data"
    DESTRUCTIVE = "destructive", "Deletes data"


# A rule's risk that stands for two of a call's.
ANY_CHANGE = "any_change"
RULE_RISKS = [*Risk.choices, (ANY_CHANGE, "Any change")]

# A workflow's step may declare that a POST only reads. Nothing else lowers a method's risk.
_METHODS_NEVER_AT: dict[str, tuple[str, ...]] = {
    Risk.READ_ONLY: ("PUT", "PATCH", "DELETE"),
    Risk.WRITE: ("DELETE",),
}
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def path_mistake(pattern: str, placeholder: str) -> str:
    """Explain why no path can match, or return "". `placeholder` is the syntax for a wildcard."""
    if "://" in pattern or "#" in pattern or "=" in pattern.partition("?")[2]:
        return "Give a path inside the service, without a host or a query."
    if re.match(rf"({'|'.join(METHODS)})\s", pattern, re.IGNORECASE):
        return "Give the path without its method."
    if re.search(r"/(:\w+|<[\w:]+>)(/|$)", pattern):
        return f"Write {placeholder} for a part of the path that varies."
    if re.match(r"/?api/v1/proxy/s/", pattern):
        return "Give the path inside the service, without NyxID's proxy route."
    return ""


def validate_path_pattern(pattern: str) -> None:
    """Reject a pattern that no path can match, since its rule would silently protect nothing."""
    if re.search(r"\{[^{}/]*\}", pattern):
        raise ValidationError("Write * in place of a {placeholder}.")
    if mistake := path_mistake(pattern, "*"):
        raise ValidationError(mistake)


class Rule(models.Model):
    """Allows, asks about or denies the calls that meet all of its conditions."""

    class Level(models.TextChoices):
        SITE = "site", "The whole site"
        ORGANISATION = "organisation", "An organisation's services"
        OWNER = "owner", "My own calls"

    class Decision(models.TextChoices):
        """Ordered from the most lenient to the strictest."""

        ALLOW = "allow"
        ASK = "ask"
        DENY = "deny"

    level = models.CharField("applies to", max_length=16, choices=Level, default=Level.OWNER)
    # The owner's subject or the organisation's id. Empty for the site.
    holder = models.CharField(max_length=255, blank=True)
    position = models.PositiveIntegerField(
        blank=True, help_text="In each list the first matching rule counts. Empty puts it last."
    )
    decision = models.CharField(max_length=8, choices=Decision)

    user_service_id = models.CharField(max_length=255, blank=True, help_text="One exact account.")
    # What the account was called when the rule was saved, for when NyxID no longer lists it.
    account_name = models.TextField(blank=True, editable=False, default="", db_default="")
    catalog_slug = models.CharField(
        max_length=255, blank=True, help_text="Every account of one service, such as api-github."
    )
    methods = models.JSONField(default=list, blank=True)
    path_pattern = models.CharField(
        max_length=limits.PATTERN_CHARS,
        blank=True,
        validators=[validate_path_pattern],
        help_text="Such as /repos/*/issues. A * matches anything, slashes included.",
    )
    risk = models.CharField(max_length=16, choices=RULE_RISKS, blank=True)
    tool_set = models.CharField(max_length=32, blank=True)
    caller = models.CharField(
        max_length=255, blank=True, help_text="One agent, as GET /api/me names it."
    )
    # What `caller` was when the gateway lost the means to recognise that agent.
    lost_caller = models.CharField(max_length=255, blank=True, editable=False)

    when = models.TextField(blank=True, default="", db_default="")

    # A budget, if it has a maximum. It counts calls, unless it has an expression to sum.
    budget_sum = models.TextField(blank=True, default="", db_default="")
    # As text, because SQLite would round a decimal.
    budget_max = models.CharField(
        max_length=limits.BUDGET_DIGITS, blank=True, default="", db_default=""
    )
    budget_seconds = models.PositiveIntegerField(null=True, blank=True)

    # Subjects. With none, the owner approves, or for an organisation's rule its admins.
    approvers = models.JSONField(default=list, blank=True)
    approvals_needed = models.PositiveSmallIntegerField(default=1, db_default=1)

    # What `conditions` says in place of each id. Agents are given ids, and people names.
    names: Mapping[str, str] = {}

    class Meta:
        ordering = ["level", "holder", "position", "id"]
        indexes = [models.Index(fields=["level", "holder"])]

    def __str__(self) -> str:
        return f"{self.get_decision_display()}: {self.conditions}"

    def clean(self) -> None:
        if mistake := self._risk_mistake():
            raise ValidationError({"risk": mistake})

    def contradictions(self) -> dict[str, str]:
        """Return, by field, the settings that do not fit the rule's decision or each other."""
        found = {}
        if self.budget_max and self.decision == Rule.Decision.ALLOW:
            found["budget_max"] = "A rule with a budget must ask or deny beyond it."
        if self.decision != Rule.Decision.ASK and (self.approvers or self.approvals_needed > 1):
            found["approvers" if self.approvers else "approvals_needed"] = (
                "Only a rule that asks has this."
            )
        elif not self.asks_admins and self.approvals_needed > max(len(self.approvers), 1):
            found["approvals_needed"] = "This is more than there are approvers. Name more people."
        return found

    @property
    def asks_admins(self) -> bool:
        return self.level == Rule.Level.ORGANISATION and not self.approvers

    def impossible_conditions(self) -> dict[str, str]:
        """Return, by field, the conditions that no call can meet. NyxID is not consulted."""
        found = {"risk": mistake} if (mistake := self._risk_mistake()) else {}
        try:
            validate_path_pattern(self.path_pattern)
        except ValidationError as error:
            found["path_pattern"] = error.messages[0]
        if self.names_lost_caller:
            found["caller"] = "It has had another id since SECRET_KEY changed. Name it again."
        return found

    @property
    def names_lost_caller(self) -> bool:
        return bool(self.caller) and self.caller == self.lost_caller

    @property
    def covered_risks(self) -> set[str]:
        wider = {"": Risk.values, ANY_CHANGE: [Risk.WRITE.value, Risk.DESTRUCTIVE.value]}
        return set(wider.get(self.risk, [self.risk]))

    @property
    def possible_risks(self) -> set[str]:
        """The covered risks that a call with one of the rule's methods can have."""
        return {risk for method in self.methods or METHODS for risk in self._risks_of(method)}

    def _risks_of(self, method: str) -> list[str]:
        return [r for r in self.covered_risks if method not in _METHODS_NEVER_AT.get(r, ())]

    def _risk_mistake(self) -> str:
        if method := next((each for each in self.methods if not self._risks_of(each)), None):
            advice = ", or choose any change" if self.risk == Risk.WRITE else ""
            return f"A {method} never has this risk. Leave out the method or the risk{advice}."
        return ""

    @property
    def conditions(self) -> str:
        risk = {"read_only": "read-only", ANY_CHANGE: "write or destructive"}.get(
            self.risk, self.risk
        )
        account, agent = (self.names.get(id, id) for id in (self.user_service_id, self.caller))
        words = [
            (risk, risk),
            (self.methods, ", ".join(self.methods)),
            (True, "calls"),
            (self.path_pattern, f"to {self.path_pattern}"),
            (self.catalog_slug, f"on {self.catalog_slug}"),
            (self.user_service_id, f"on account {account}"),
            (self.caller, f"from {agent}"),
            (self.tool_set, f"through the {self.tool_set} tools"),
            (self.when, f"when {self.when}"),
            (self.budget_max, f"beyond a budget of {self.budget_words}"),
        ]
        text = " ".join(phrase for applies, phrase in words if applies)
        return "all calls" if text == "calls" else text

    @property
    def budget_words(self) -> str:
        if not self.budget_max:
            return ""
        unit = "call" if self.budget_max == "1" else "calls"
        what = f"in {self.budget_sum}" if self.budget_sum else unit
        return f"{self.budget_max} {what} per {period_words(self.budget_seconds or 0)}"


def period_words(seconds: int) -> str:
    """Word a length of time in its largest whole unit, as "hour" or "90 minutes"."""
    size, unit = next((size, unit) for size, unit in _UNITS if seconds % size == 0)
    return unit if seconds == size else f"{seconds // size} {unit}s"
