import re
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models
from jsonpointer import JsonPointer, JsonPointerException

from approvals.models import METHODS, Risk, path_mistake
from connected_services import expressions, limits, wire
from connected_services.models.profile_identifiers import validate_identifiers

_SLUG_CLASS = re.compile(r"\[[^]]*\]")


def validate_expression(expression: str) -> None:
    try:
        expressions.check(expression)
    except expressions.ExpressionError as error:
        raise ValidationError(f"Not a usable JMESPath expression: {error}") from error


def validate_pointer(pointer: str) -> None:
    try:
        JsonPointer(pointer)
    except JsonPointerException as error:
        raise ValidationError(f"Not a JSON pointer such as /data/id: {error}") from error


def validate_path_pattern(pattern: str) -> None:
    if not pattern.startswith(("/", "*")):
        raise ValidationError("Start with / or *.")
    if pattern.count("*") > limits.PROFILE_WILDCARDS:
        raise ValidationError(f"Use at most {limits.PROFILE_WILDCARDS} wildcards.")
    if any(len(re.findall(r"[{*]", segment)) > 1 for segment in pattern.split("/")):
        raise ValidationError("Use at most one {placeholder} or * in a segment.")


def _expression(help_text: str, **options: Any) -> "models.CharField[str, str]":
    return models.CharField(
        max_length=limits.EXPRESSION_CHARS,
        blank=True,
        validators=[validate_expression],
        help_text=help_text,
        **options,
    )


class OperationProfile(models.Model):
    """What a person knows about a service's method and path that HTTP does not say."""

    # Empty for the site's profiles, which operators edit and which apply to everyone.
    owner = models.CharField(max_length=255, blank=True, db_index=True)
    name = models.CharField(max_length=limits.LABEL_CHARS)

    user_service_id = models.CharField(max_length=255, blank=True, help_text="One exact account.")
    # What the account was called when the profile was saved, for when NyxID no longer lists it.
    account_name = models.TextField(blank=True, editable=False, default="", db_default="")
    catalog_slug = models.CharField(
        max_length=255, blank=True, help_text="Every account of a service. * matches anything."
    )
    method = models.CharField(max_length=8, blank=True, choices=[(m, m) for m in METHODS])
    path = models.CharField(
        max_length=512,
        default="*",
        validators=[validate_path_pattern],
        help_text="Such as /issues/{id}/comments. A * matches anything, slashes included.",
    )

    only_reads = models.BooleanField(
        default=False, help_text="This POST changes nothing, so the agent gets its answer."
    )
    risk = models.CharField(
        max_length=16,
        blank=True,
        choices=[(risk.value, risk.label) for risk in (Risk.WRITE, Risk.DESTRUCTIVE)],
        help_text="The least risk that these requests have. No other profile can lower it.",
    )
    brackets_lists = models.BooleanField(
        null=True, blank=True, help_text="In a form, a list is sent as name[]=a&name[]=b."
    )
    succeeded_when = _expression(
        "True of a 2xx body that really is a success, such as ok == `true`."
    )
    refused_when = _expression(
        "True of a failed body that proves nothing changed. Empty: every failure proves it."
    )
    resource_id_pointer = models.CharField(
        max_length=255,
        blank=True,
        validators=[validate_pointer],
        help_text="Where the answer holds the new id. Empty means /id.",
    )
    identifiers = models.JSONField(
        default=list,
        blank=True,
        help_text="What else a receipt gives: names such as key, or pointers such as /data/id.",
    )

    read_back_path = models.CharField(
        max_length=512,
        blank=True,
        help_text="What to GET after an unclear write. It may use the path's {placeholders}.",
    )
    read_back_query = models.JSONField(default=dict, blank=True, help_text="Fixed parameters.")
    key_parameter = models.CharField(
        max_length=128, blank=True, help_text="A parameter that filters by idempotency key."
    )
    records = _expression("The list of records in the answer, such as items. For one record: [@].")
    marker = _expression("The field of a record that shows which call made it.")
    marker_source = _expression(
        "Where the write's body holds that value. Empty: it is the idempotency key we sent."
    )
    record_created_at = _expression(
        "A record's ISO 8601 time, which rules out older records with that value."
    )
    record_id = _expression("A record's id.", default="id")
    complete_when = _expression("True of the list's last page, such as has_more == `false`.")
    next_page = _expression("The token for the next page.")
    page_parameter = models.CharField(
        max_length=128, blank=True, help_text="The parameter that takes that token."
    )
    honours_idempotency_key = models.BooleanField(
        default=False, help_text="The provider acts once per Idempotency-Key."
    )
    settles_after_seconds = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(limits.MAX_SETTLE_TIME.seconds)],
        help_text="No write lands later than this after we stop waiting.",
    )

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def declares_a_read(self) -> bool:
        """Whether `only_reads` is set and applies."""
        # It removes a write's protections, so it needs a specific service and path.
        return self.only_reads and not self._missing_for_only_reads()

    def _missing_for_only_reads(self) -> dict[str, str]:
        missing = {}
        if not (self.user_service_id or re.search(r"\w", _SLUG_CLASS.sub("", self.catalog_slug))):
            missing["catalog_slug"] = "Name the service or the account whose POST only reads."
        if self.path != "/" and not re.search(r"\w", wire.PLACEHOLDER.sub("", self.path)):
            missing["path"] = "Name the path that only reads, such as /search."
        return missing

    def impossible_conditions(self) -> dict[str, str]:
        """Return, by field, why the profile can never apply, as far as is known without NyxID."""
        found = self._missing_for_only_reads() if self.only_reads else {}
        if mistake := path_mistake(self.path, "{name}"):
            found["path"] = mistake
        return found

    def clean(self) -> None:
        known = set(wire.PLACEHOLDER.findall(self.path))
        reads_back = bool(self.read_back_path)
        problems = [
            ("only_reads", self.only_reads and self.method != "POST", "Only for method POST."),
            ("risk", self.only_reads and self.risk, "A request that only reads has no such risk."),
            (
                "refused_when",
                self.refused_when and not self.succeeded_when,
                "Needs a success check.",
            ),
            (
                "read_back_path",
                reads_back and not wire.is_path_template(self.read_back_path),
                "Give a path such as /issues, without a query.",
            ),
            (
                "read_back_path",
                set(wire.PLACEHOLDER.findall(self.read_back_path)) - known,
                "Use only the placeholders of the write's path.",
            ),
            (
                "read_back_query",
                not _is_plain_query(self.read_back_query or {}),
                'Give an object of plain values, such as {"limit": 100}.',
            ),
            (
                "read_back_query",
                len(str(self.read_back_query)) > limits.QUERY_CHARS,
                f"Keep these to {limits.QUERY_CHARS} characters.",
            ),
            ("key_parameter", wire.is_reserved_parameter(self.key_parameter), "This is reserved."),
            (
                "page_parameter",
                wire.is_reserved_parameter(self.page_parameter),
                "This is reserved.",
            ),
            ("page_parameter", self.next_page and not self.page_parameter, "Needed for paging."),
            ("records", reads_back and not self.records, "A read-back needs this."),
            ("marker", reads_back and not self.marker, "A read-back needs this."),
            (
                "record_created_at",
                self.marker_source and not self.record_created_at,
                "Without a time, an older identical record would pass for this write.",
            ),
        ]
        errors = {field: message for field, found, message in problems if found}
        errors = errors or self.impossible_conditions()
        # Not among the field's validators, which Django skips for `{}` and `""`.
        try:
            validate_identifiers(self.identifiers)
        except ValidationError as error:
            errors["identifiers"] = error.messages[0]
        if errors:
            raise ValidationError(errors)


def _is_plain_query(query: Any) -> bool:
    return isinstance(query, dict) and all(
        isinstance(value, str | int | float)
        and f"{name}{value}".isprintable()
        and not wire.is_reserved_parameter(name)
        for name, value in query.items()
    )
