import re

from connected_services import limits
from connected_services.callers.caller import Caller
from connected_services.callers.keys import identify_key
from connected_services.callers.tokens import identify_token
from connected_services.nyxid.credentials import Credential

SECRET = re.compile(rf"[\w.-]{{1,{limits.CREDENTIAL_CHARS}}}", re.ASCII)


def caller_behind(credential: Credential) -> Caller:
    return identify_key(credential) if credential.is_key else identify_token(credential)
