from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from connected_services.api.authentication import caller_of
from connected_services.callers.caller import Caller
from foundation.refusals import invalid_arguments
from foundation.text import is_identifier
from workflows import scopes
from workflows.api.fields import OPTIONAL, id_field, name_field, validated
from workflows.models import Role, Scope


def scopes_of_caller(caller: Caller) -> dict[str, Any]:
    """Return this app's part of GET /api/me."""
    return {"scopes": [_scope(m.scope, m.role) for m in scopes.memberships_of(caller.subject)]}


def _scope(scope: Scope, role: str) -> dict[str, Any]:
    return {
        "scope_id": scope.pk,
        "name": scope.name,
        "personal": bool(scope.personal_for),
        "role": role,
        "teams": [{"team_id": team.team_id, "name": team.name} for team in scope.teams.all()],
    }


class NewScope(serializers.Serializer):
    name = name_field()


class NewTeam(serializers.Serializer):
    name = name_field()
    team_id = id_field(**OPTIONAL)


class GivenRole(serializers.Serializer):
    role = serializers.ChoiceField(Role.values)


@extend_schema(tags=["Scopes"])
class ScopesView(APIView):
    @extend_schema(summary="List your scopes", responses=dict)
    def get(self, request: Request) -> Response:
        return Response(scopes_of_caller(caller_of(request)))

    @extend_schema(summary="Create a shared scope", request=NewScope, responses={201: dict})
    def post(self, request: Request) -> Response:
        scope = scopes.create_scope(caller_of(request), validated(NewScope, request)["name"])
        return Response(_scope(scope, Role.ADMIN), status=201)


@extend_schema(tags=["Scopes"])
class TeamsView(APIView):
    @extend_schema(summary="Create a team", request=NewTeam, responses={201: dict})
    def post(self, request: Request, scope_id: str) -> Response:
        team = scopes.create_team(caller_of(request), scope_id, **validated(NewTeam, request))
        return Response({"team_id": team.team_id, "name": team.name}, status=201)


@extend_schema(tags=["Scopes"])
class RolesView(APIView):
    @extend_schema(summary="List a scope's people", operation_id="list_roles", responses=dict)
    def get(self, request: Request, scope_id: str) -> Response:
        scope = scopes.get_scope(caller_of(request), scope_id)
        return Response({"roles": list(scope.memberships.values("subject", "role"))})


@extend_schema(tags=["Scopes"])
class RoleView(APIView):
    @extend_schema(summary="Give someone a role", request=GivenRole, responses=dict)
    def put(self, request: Request, scope_id: str, subject: str) -> Response:
        if not is_identifier(subject):
            raise invalid_arguments("The subject must be a NyxID subject, as GET /api/me gives it.")
        role = validated(GivenRole, request)["role"]
        scopes.set_role(caller_of(request), scope_id, subject, role)
        return Response({"subject": subject, "role": role})

    @extend_schema(summary="Remove someone from a scope", responses={204: None})
    def delete(self, request: Request, scope_id: str, subject: str) -> Response:
        scopes.set_role(caller_of(request), scope_id, subject, None)
        return Response(status=204)
