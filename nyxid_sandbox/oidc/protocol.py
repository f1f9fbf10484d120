"""What the authorization and token endpoints share."""

from aiohttp import web
from multidict import MultiDict

BINDING_SCOPE = "urn:nyxid:scope:broker_binding"
DEFAULT_SCOPES = ("openid", "profile", "email")
# NyxID's OpenID discovery document leaves out the other two, although it grants them.
LISTED_SCOPES = (*DEFAULT_SCOPES, "roles", "groups", "offline_access")
KNOWN_SCOPES = (*LISTED_SCOPES, "proxy", BINDING_SCOPE)
TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"


class OAuthError(Exception):
    def __init__(self, error: str, description: str) -> None:
        super().__init__(description)
        self.status = 401 if error == "invalid_client" else 400
        self.fields = {"error": error, "error_description": description}


async def read_form(request: web.Request) -> MultiDict[str]:
    form = await request.post()
    return MultiDict((name, value) for name, value in form.items() if isinstance(value, str))
