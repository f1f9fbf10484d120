"""The limits of MCP hosts' sign-in.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

from foundation.limits import KIB

# Sign-in for MCP hosts

# How long a host has to exchange its code.
AUTHORIZATION_CODE_LIFETIME = timedelta(minutes=2)
# An access token's lifetime.
ACCESS_TOKEN_LIFETIME = timedelta(minutes=15)
# A refresh token's lifetime, and so how long a host may go unused and stay signed in.
REFRESH_TOKEN_LIFETIME = timedelta(days=30)
# After an expired access token is refreshed, how long parallel refreshes get the same tokens.
PARALLEL_REFRESH_WINDOW = timedelta(seconds=10)
# Hosts signed in as one agent. One more signs out the one that has gone unused longest.
HOSTS_PER_AGENT = 10
# How long an ended sign-in is kept, with its client, so that the host is offered the same agent.
ENDED_GRANT_RETENTION = timedelta(days=90)
# How long a client that nobody has allowed is kept.
UNUSED_CLIENT_LIFETIME = timedelta(days=1)
# Clients that may register in a minute, in the whole deployment. More get 429.
REGISTRATIONS_PER_MINUTE = 60
# A registration's body, or a client ID metadata document.
CLIENT_METADATA_BYTES = 8 * KIB
# One client's redirect URIs.
REDIRECT_URIS = 10
# A redirect URI, or the URL of a metadata document.
CLIENT_URL_CHARS = 512
# An authorization request's `state`.
OAUTH_STATE_CHARS = 1024
# The whole of fetching a metadata document, from looking up its host to its last byte.
METADATA_FETCH_TIMEOUT = timedelta(seconds=5)
# Metadata documents that one web process fetches at once.
METADATA_FETCHES = 8
# How long a fetched metadata document is used for new sign-ins.
METADATA_MEMORY = timedelta(minutes=5)
