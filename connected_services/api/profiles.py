from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_serializer, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api.base import IsPerson, person_of
from approvals.api.rules import MethodField
from approvals.models import METHODS
from connected_services.api.authentication import caller_of
from connected_services.conditions.checking import Checker
from connected_services.limits import PROFILE_IDENTIFIERS
from connected_services.models import OperationProfile
from connected_services.profiles import editing, shipped
from foundation.fields import BoundedList, FailFastDict, RefusesUnknownFields

_NOT_STATED = ("id", "owner", "account_name")
_STATED = [f for f in OperationProfile._meta.concrete_fields if f.name not in _NOT_STATED]


class LevelField(serializers.ChoiceField):
    def get_attribute(self, profile: OperationProfile) -> str:
        return "owner" if profile.owner else "site"


class ShippedProfileSerializer(serializers.ModelSerializer):
    method = MethodField(METHODS, required=False, allow_blank=True)
    risk = serializers.CharField(required=False, allow_blank=True, help_text="write or destructive")
    identifiers = BoundedList(
        child=serializers.CharField(), required=False, max_length=PROFILE_IDENTIFIERS
    )
    read_back_query = FailFastDict(required=False)

    class Meta:
        model = OperationProfile
        fields = [field.name for field in _STATED]


class ProfileSerializer(RefusesUnknownFields, ShippedProfileSerializer):
    level = LevelField(["owner", "site"], required=False)

    class Meta(ShippedProfileSerializer.Meta):
        fields = ["id", "level", *ShippedProfileSerializer.Meta.fields]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            # As in a rule, null clears a field.
            blank = {f.name: f.get_default() for f in _STATED if f.name not in ("name", "path")}
            data = {name: blank.get(name) if v is None else v for name, v in data.items()}
        return super().to_internal_value(data)

    def create(self, validated_data: dict[str, Any]) -> OperationProfile:
        is_sites = validated_data.get("level") == "site"
        owner = "" if is_sites else person_of(self.context["request"]).subject
        return self.update(OperationProfile(owner=owner), validated_data)

    def update(self, profile: OperationProfile, validated_data: dict[str, Any]) -> OperationProfile:
        level = self.fields["level"].get_attribute(profile)
        if validated_data.pop("level", level) != level:
            raise serializers.ValidationError({"level": "A profile stays at its level."})
        for name, value in validated_data.items():
            setattr(profile, name, value)
        person = caller_of(self.context["request"])
        try:
            profile.full_clean()
            Checker(person).resolve_names(profile)
        except ValidationError as error:
            raise serializers.ValidationError(error.message_dict) from error
        return editing.save_profile(person, profile)


@extend_schema_serializer(many=False)
class Profiles(serializers.Serializer):
    profiles = ProfileSerializer(many=True)


class ShippedProfiles(serializers.Serializer):
    profiles = ShippedProfileSerializer(many=True)


@extend_schema(tags=["Profiles"])
@extend_schema_view(
    create=extend_schema(summary="Add a profile"),
    retrieve=extend_schema(summary="Read a profile"),
    partial_update=extend_schema(summary="Change a profile"),
    destroy=extend_schema(summary="Delete a profile"),
)
class ProfileViewSet(viewsets.ModelViewSet):
    queryset = OperationProfile.objects.none()
    serializer_class = ProfileSerializer
    permission_classes = [IsPerson]
    http_method_names = ["get", "post", "patch", "delete"]

    def page(self) -> str:
        return reverse("admin:connected_services_operationprofile_changelist")

    def get_queryset(self) -> QuerySet[OperationProfile]:
        return editing.visible_profiles(person_of(self.request))

    @extend_schema(summary="List the site's profiles and your own", responses={200: Profiles})
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return Response(Profiles({"profiles": self.get_queryset()}).data)

    @extend_schema(summary="List the profiles that ship", responses={200: ShippedProfiles})
    @action(detail=False)
    def shipped(self, request: Request) -> Response:
        return Response(ShippedProfiles({"profiles": shipped.profiles()}).data)

    def perform_destroy(self, profile: OperationProfile) -> None:
        editing.delete_profile(person_of(self.request), profile)
