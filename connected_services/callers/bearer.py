import re

from connected_services import limits
from connected_services.callers import rate
from connected_services.callers.caller import Caller
from connected_services.callers.keys import identify_key
from connected_services.callers.tokens import identify_token
from connected_services.nyxid.credentials import Credential
from foundation.refusals import unauthorized

SECRET = re.compile(rf"[\w.-]{{1,{limits.CREDENTIAL_CHARS}}}", re.ASCII)
_BEARER = re.compile(rf"bearer +({SECRET.pattern}) *", re.ASCII | re.IGNORECASE)


def identify(authorization: str) -> Caller:
    """The caller behind an Authorization header, if it is within its rate."""
    bearer = _BEARER.fullmatch(authorization)
    if not bearer:
        raise unauthorized("The Authorization header is not `Bearer <NyxID credential>`.")
    caller = caller_behind(Credential(bearer[1]))
    rate.count_requests(caller)
    return caller


def caller_behind(credential: Credential) -> Caller:
    return identify_key(credential) if credential.is_key else identify_token(credential)
