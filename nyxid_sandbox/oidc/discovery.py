from aiohttp import web

from nyxid_sandbox.gate import public
from nyxid_sandbox.oidc.protocol import LISTED_SCOPES, TOKEN_EXCHANGE
from nyxid_sandbox.tokens import ALGORITHM
from nyxid_sandbox.wire import Json
from nyxid_sandbox.world import World

routes = web.RouteTableDef()


@routes.get("/.well-known/openid-configuration")
@public
def configuration(world: World) -> Json:
    return {
        "issuer": world.url,
        "authorization_endpoint": f"{world.url}/oauth/authorize",
        "token_endpoint": f"{world.url}/oauth/token",
        "userinfo_endpoint": f"{world.url}/oauth/userinfo",
        "jwks_uri": f"{world.url}/.well-known/jwks.json",
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token", TOKEN_EXCHANGE],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [ALGORITHM],
        "scopes_supported": LISTED_SCOPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
    }
