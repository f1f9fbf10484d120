from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import quorums, standing
from approvals.api.base import IsPerson, person_of
from approvals.api.paging import NewestFirst
from approvals.models import Quorum, StandingApproval


class StandingSerializer(serializers.ModelSerializer):
    id = serializers.UUIDField(source="pk", help_text="That of the approval that granted it.")
    requester = serializers.CharField(source="approval.requester")
    account = serializers.CharField(source="approval.account")
    scope = serializers.CharField(source="approval.operation_words")
    granted_by = serializers.CharField(source="approval.decided_by")

    class Meta:
        model = StandingApproval
        fields = ["id", "requester", "account", "scope", "granted_by", "calls", "used"]
        fields += ["created_at", "expires_at"]


class StandingPages(NewestFirst):
    key = "standing_approvals"


@extend_schema(tags=["Approvals"])
@extend_schema_view(list=extend_schema(summary="List the standing approvals that are active"))
class StandingViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    queryset = StandingApproval.objects.none()
    serializer_class = StandingSerializer
    permission_classes = [IsPerson]
    pagination_class = StandingPages
    lookup_url_kwarg, lookup_value_converter = "id", "uuid"

    def page(self) -> str:
        return reverse("admin:index")

    def get_queryset(self) -> QuerySet[StandingApproval]:
        person = person_of(self.request)
        quorums.confirm_roles(person, Quorum.objects.all())
        return standing.visible_to(person.subject).active()

    @extend_schema(summary="Withdraw a standing approval")
    def destroy(self, request: Request, id: UUID) -> Response:
        standing.withdraw(person_of(request), id)
        return Response(status=status.HTTP_204_NO_CONTENT)
