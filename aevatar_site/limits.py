"""The site's own limits. docs/limits.md explains them."""

# In seconds. It leaves a health route the time to answer within five.
HEALTH_CHECK_TIMEOUT = 4
