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
from workflows import deletion, roles, scopes
from workflows.api.fields import OPTIONAL, id_field, name_field, validated
from workflows.models import Membership, Role, Scope, Team


def scopes_of_caller(caller: Caller) -> dict[str, Any]:
    """Return this app's part of GET /api/me."""
    return {"scopes": [_scope(m.scope, m.role) for m in scopes.memberships_of(caller.subject)]}


def _scope(scope: Scope, role: str) -> dict[str, Any]:
    return {
        "scope_id": scope.pk,
        "name": scope.name,
        "personal": bool(scope.personal_for),
        "role": role,
        "teams": [_team(team) for team in scope.teams.all()],
    }


def _team(team: Team) -> dict[str, str]:
    return {"team_id": team.team_id, "name": team.name}


def _membership(member: Membership) -> dict[str, str]:
    return {"subject": member.subject, "role": member.role}


def _printable(who: str) -> str:
    if not is_identifier(who):
        raise invalid_arguments("Name the person by e-mail address or by NyxID subject.")
    return who


class Named(serializers.Serializer):
    name = name_field()


class NewTeam(serializers.Serializer):
    name = name_field()
    team_id = id_field(**OPTIONAL)


class GivenRole(serializers.Serializer):
    role = serializers.ChoiceField(Role.values)
    previous_role = serializers.ChoiceField(
        Role.values, **OPTIONAL, help_text="Change the role only if it is still this one."
    )


class NewMember(serializers.Serializer):
    person = serializers.CharField(help_text="A verified e-mail address, or a NyxID subject.")
    role = serializers.ChoiceField(Role.values)


@extend_schema(tags=["Scopes"])
class ScopesView(APIView):
    @extend_schema(summary="List your scopes", responses=dict)
    def get(self, request: Request) -> Response:
        return Response(scopes_of_caller(caller_of(request)))

    @extend_schema(summary="Create a shared scope", request=Named, responses={201: dict})
    def post(self, request: Request) -> Response:
        scope = scopes.create_scope(caller_of(request), validated(Named, request)["name"])
        return Response(_scope(scope, Role.ADMIN), status=201)


@extend_schema(tags=["Scopes"])
class ScopeView(APIView):
    @extend_schema(summary="Rename a scope", request=Named, responses=dict)
    def patch(self, request: Request, scope_id: str) -> Response:
        scope = scopes.rename_scope(caller_of(request), scope_id, validated(Named, request)["name"])
        return Response(_scope(scope, Role.ADMIN))

    @extend_schema(summary="Delete a shared scope that has no workflows", responses={204: None})
    def delete(self, request: Request, scope_id: str) -> Response:
        deletion.delete_scope(caller_of(request), scope_id)
        return Response(status=204)


@extend_schema(tags=["Scopes"])
class TeamsView(APIView):
    @extend_schema(summary="Create a team", request=NewTeam, responses={201: dict})
    def post(self, request: Request, scope_id: str) -> Response:
        team = scopes.create_team(caller_of(request), scope_id, **validated(NewTeam, request))
        return Response(_team(team), status=201)


@extend_schema(tags=["Scopes"])
class TeamView(APIView):
    @extend_schema(summary="Rename a team", request=Named, responses=dict)
    def patch(self, request: Request, scope_id: str, team_id: str) -> Response:
        caller = caller_of(request)
        team = scopes.get_team(scopes.get_scope(caller, scope_id), team_id)
        return Response(_team(scopes.rename_team(caller, team, validated(Named, request)["name"])))

    @extend_schema(summary="Delete a team that has no workflows", responses={204: None})
    def delete(self, request: Request, scope_id: str, team_id: str) -> Response:
        caller = caller_of(request)
        deletion.delete_team(caller, scopes.get_team(scopes.get_scope(caller, scope_id), team_id))
        return Response(status=204)


@extend_schema(tags=["Scopes"])
class RolesView(APIView):
    @extend_schema(summary="List a scope's people", operation_id="list_roles", responses=dict)
    def get(self, request: Request, scope_id: str) -> Response:
        scope = scopes.get_scope(caller_of(request), scope_id)
        return Response({"roles": list(scope.memberships.values("subject", "role"))})

    @extend_schema(summary="Add someone to a scope", request=NewMember, responses=dict)
    def post(self, request: Request, scope_id: str) -> Response:
        """It never changes the role of someone who is already in the scope."""
        body = validated(NewMember, request)
        member = roles.add(caller_of(request), scope_id, _printable(body["person"]), body["role"])
        return Response(_membership(member))


@extend_schema(tags=["Scopes"])
class RoleView(APIView):
    @extend_schema(summary="Give someone a role", request=GivenRole, responses=dict)
    def put(self, request: Request, scope_id: str, subject: str) -> Response:
        """`subject` may also be the verified e-mail address of someone who has signed in."""
        given = validated(GivenRole, request)
        member = roles.give(caller_of(request), scope_id, _printable(subject), **given)
        return Response(_membership(member))

    @extend_schema(summary="Remove someone from a scope", responses={204: None})
    def delete(self, request: Request, scope_id: str, subject: str) -> Response:
        roles.remove(caller_of(request), scope_id, _printable(subject))
        return Response(status=204)
