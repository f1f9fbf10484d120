"""Every limit of this package."""

from datetime import timedelta

from foundation.limits import KIB, MIB

# How much work one search does
# The first places are filled one at a time, from this many of the best matches.
LEADING_PLACES = 10
CONTENDERS = 60
# Up to this many operations, every contract is checked, and its fault reported, whatever the query.
CHECKED_WHOLE = 100

# The limits on skills
# What NyxID recommends
RECOMMENDATIONS = 50
SKILL_DEPENDENCIES = 16

# What a package holds. Its download is a read like any other, so RESPONSE_BYTES bounds that.
SKILL_UNPACKED_BYTES = 16 * MIB
SKILL_TEXT_BYTES = 4 * MIB
SKILL_FILES = 1000
SKILL_ENTRIES = 5000
FILE_PATH_CHARS = 255
FRONTMATTER_CHARS = 16 * KIB

# What a caller gets back
SKILL_PAGE_BYTES = 16 * KIB
SKILL_LISTING_BYTES = 8 * KIB
SUGGESTED_REFS = 10

# docs/agents/managing-nyxid.md explains these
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

# Limits of the MCP servers alone
BATCH_MESSAGES = 20
LISTED_CALLS = 20
