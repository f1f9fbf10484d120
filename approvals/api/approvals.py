from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import hooks, lifecycle, limits, quorums, standing
from approvals.api.base import IsPerson, person_of
from approvals.api.paging import NewestFirst
from approvals.models import Approval, Contact, Quorum, approval_page
from foundation.fields import BoundedList, RefusesUnknownFields, StrictBooleanField


class QuorumSerializer(serializers.ModelSerializer):
    approvers = serializers.ListField(source="named", child=serializers.CharField())
    admins_of = serializers.CharField(source="organisation_id")
    approved_by = serializers.ListField(source="given", child=serializers.CharField())

    class Meta:
        model = Quorum
        fields = ["approvers", "admins_of", "needed", "approved_by"]


class ApprovalSerializer(serializers.ModelSerializer):
    quorums = QuorumSerializer(many=True, help_text="Empty if the call's owner decides.")
    standing_scope = serializers.CharField(
        source="operation_words", help_text="What a standing approval would cover, if one can."
    )
    url = serializers.URLField(read_only=True, help_text="The approval's page.")

    class Meta:
        model = Approval
        fields = [
            "id",
            "call_id",
            "digest",
            "status",
            "requester",
            "account",
            "action",
            "summary",
            "risk",
            "why",
            "group",
            "created_at",
            "expires_at",
            "decided_at",
            "decided_by",
            "reason",
            "quorums",
            "standing_scope",
            "url",
        ]


class ApprovalDetailSerializer(ApprovalSerializer):
    request = serializers.SerializerMethodField()

    class Meta(ApprovalSerializer.Meta):
        fields = [*ApprovalSerializer.Meta.fields, "request"]

    def get_request(self, approval: Approval) -> dict[str, Any] | None:
        request = hooks.frozen_request.first(approval.call_id)
        return asdict(request) if request else None


class AnswerSerializer(RefusesUnknownFields):
    approved = StrictBooleanField()
    reason = serializers.CharField(
        max_length=limits.REASON_CHARS, allow_blank=True, allow_null=True, default=""
    )


class TermsSerializer(RefusesUnknownFields):
    seconds = serializers.IntegerField(
        min_value=1, max_value=int(limits.STANDING_PERIOD.total_seconds())
    )
    calls = serializers.IntegerField(min_value=1, max_value=limits.STANDING_CALLS)


class DecisionSerializer(AnswerSerializer):
    standing = TermsSerializer(allow_null=True, default=None)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["standing"] and not attrs["approved"]:
            raise serializers.ValidationError({"standing": "Only an approval can stand."})
        return attrs


class JointDecisionSerializer(AnswerSerializer):
    ids = BoundedList(
        child=serializers.UUIDField(), min_length=1, max_length=limits.DECIDED_AT_ONCE
    )


class ApprovalFilter(serializers.Serializer):
    group = serializers.CharField(required=False)
    status = serializers.ChoiceField(Approval.Status.choices, required=False)


class ApprovalPages(NewestFirst):
    key = "approvals"


@extend_schema(tags=["Approvals"])
@extend_schema_view(
    list=extend_schema(summary="List the approvals you answer for", parameters=[ApprovalFilter]),
    retrieve=extend_schema(summary="Read an approval, with its request"),
)
class ApprovalViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = Approval.objects.none()
    permission_classes = [IsPerson]
    pagination_class = ApprovalPages
    lookup_value_converter = "uuid"

    def page(self) -> str:
        pk = self.kwargs.get("pk")
        return approval_page(pk) if pk else reverse("admin:approvals_approval_changelist")

    def get_queryset(self) -> QuerySet[Approval]:
        wanted = ApprovalFilter(data=self.request.query_params)
        wanted.is_valid(raise_exception=True)
        person = person_of(self.request)
        # A person who uses only the API can then be named in a rule.
        Contact.objects.get_or_create(subject=person.subject)
        quorums.confirm_roles(person, Quorum.objects.all())
        mine = Approval.objects.for_approver(person.subject).prefetch_related("quorums__seats")
        return mine.filter(**wanted.validated_data)

    def get_serializer_class(self) -> type[ApprovalSerializer]:
        return ApprovalDetailSerializer if self.action == "retrieve" else ApprovalSerializer

    @extend_schema(summary="Approve or deny", request=DecisionSerializer)
    @action(methods=["post"], detail=True)
    def decide(self, request: Request, pk: UUID) -> Response:
        decision = DecisionSerializer(data=request.data)
        decision.is_valid(raise_exception=True)
        terms = decision.validated_data["standing"]
        approval = lifecycle.decide(
            person_of(request),
            pk,
            approved=decision.validated_data["approved"],
            reason=decision.validated_data["reason"] or "",
            standing_terms=terms and standing.Terms(**terms),
        )
        return Response(ApprovalSerializer(approval).data)

    @extend_schema(
        summary="Approve or deny several",
        operation_id="approvals_decide_all",
        request=JointDecisionSerializer,
        responses=dict,
    )
    @action(methods=["post"], detail=False, url_path="decide")
    def decide_all(self, request: Request) -> Response:
        """Decide the listed approvals. One that has closed meanwhile keeps its status."""
        decision = JointDecisionSerializer(data=request.data)
        decision.is_valid(raise_exception=True)
        approvals = lifecycle.decide_all(
            person_of(request),
            decision.validated_data["ids"],
            approved=decision.validated_data["approved"],
            reason=decision.validated_data["reason"] or "",
        )
        return Response({"approvals": ApprovalSerializer(approvals, many=True).data})
