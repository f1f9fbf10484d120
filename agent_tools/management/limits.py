"""docs/management.md explains these."""

from datetime import timedelta

RECORDS_PER_PAGE = 20
URL_CHARS = 2048
# NyxID has no route for one grant, so it is looked for in the list.
GRANT_SEARCH_PAGES = 20
GRANT_SEARCH_PAGE = 100
# A shorter one turns up in ordinary words.
RECOGNISABLE_SECRET_CHARS = 8

REQUESTED_ITEMS = 100
OPEN_BROWSER_ACTIONS = 50
BROWSER_ACTION_LIFETIME = timedelta(hours=1)
BROWSER_ACTION_RETENTION = timedelta(days=7)
