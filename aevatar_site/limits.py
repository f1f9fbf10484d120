"""The site's own limits. docs/reference/limits.md explains them."""

# In seconds. It leaves a health route the time to answer within five.
HEALTH_CHECK_TIMEOUT = 4
# For how long a person is asked about agents' writes, after a restore or a new SECRET_KEY.
DEFAULT_ASK_HOURS = 24
