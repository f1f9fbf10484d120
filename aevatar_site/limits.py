"""The limits of health checks and restores.

`make docs` builds docs/reference/limits.md from the comments.
"""

# Health checks and restores

# Seconds for one health check, so that its route answers within five.
HEALTH_CHECK_TIMEOUT = 4
# Hours for which agents' writes need approval after a restore or a new `SECRET_KEY`.
DEFAULT_ASK_HOURS = 24
