"""The limits of search, batches, skills, the management tools and MCP.

`make docs` builds docs/reference/limits.md from the comments.
"""

from datetime import timedelta

from foundation.limits import KIB, MIB

# Search

# `user_request`.
USER_REQUEST_CHARS = 16 * KIB
# Quoted text, or a title, in a request. A longer one is read as ordinary words.
QUOTATION_CHARS = 200
# Top results that are chosen one at a time.
LEADING_PLACES = 10
# Best matches from which those are chosen.
CONTENDERS = 60
# Up to this many operations, every contract is checked whatever the query.
CHECKED_WHOLE = 100
# With up to this many accounts ready, the refusal of an unknown one lists them.
OFFERED_ACCOUNTS = 10
# Best matches that carry their arguments.
MATCHES_WITH_ARGUMENTS = 3
# One match's required arguments, as JSON, and likewise the names of its optional ones.
SHOWN_ARGUMENT_BYTES = KIB
# The values that a blank lists. With more, it gives only their type.
SHOWN_CHOICE_CHARS = 120

# Several calls in one request

# `calls`, or `call_ids`.
BATCH_CALLS = 20
# Their results together. The largest give way to their outcomes.
BATCH_RESULT_BYTES = 64 * KIB

# Skills

# Skills shown for one account.
RECOMMENDATIONS = 50
# Pinned dependencies of one skill.
SKILL_DEPENDENCIES = 16
# A package's files together. The ZIP is a read, so `RESPONSE_BYTES` bounds it.
SKILL_UNPACKED_BYTES = 16 * MIB
# A file that is read. A larger one is only listed.
SKILL_TEXT_BYTES = 4 * MIB
# Files in a package.
SKILL_FILES = 1000
# Its files, folders and ignored files together.
SKILL_ENTRIES = 5000
# A path in a package.
FILE_PATH_CHARS = 255
# The YAML at the top of `SKILL.md`.
FRONTMATTER_CHARS = 16 * KIB
# One page, as JSON.
SKILL_PAGE_BYTES = 16 * KIB
# `resources`, as JSON.
SKILL_LISTING_BYTES = 8 * KIB
# `suggested_skill_refs` in a refusal.
SUGGESTED_REFS = 10

# Management tools

# Rows on a page, and keys offered as candidates.
RECORDS_PER_PAGE = 20
# `endpoint_url`.
URL_CHARS = 2048
# Pages searched for a grant to revoke. NyxID has no route for one grant.
GRANT_SEARCH_PAGES = 20
# Grants on each such page.
GRANT_SEARCH_PAGE = 100
# From this length, a credential repeated in another argument is refused. A shorter one occurs in
# ordinary words.
RECOGNISABLE_SECRET_CHARS = 8
# `scopes` and `service_ids`.
REQUESTED_ITEMS = 100
# One caller's pending browser actions.
OPEN_BROWSER_ACTIONS = 50
# How long one can be verified.
BROWSER_ACTION_LIFETIME = timedelta(hours=1)
# How long it is kept after that.
BROWSER_ACTION_RETENTION = timedelta(days=7)

# MCP

# Messages in a batch.
BATCH_MESSAGES = 20
# Calls that needed approval, in `resources/list`. Older ones can still be read.
LISTED_CALLS = 20
# Seconds that a request waits for its call, by default. Some hosts give up on a tool after 5.
MCP_WAIT = 3
# `input_required` results for one call, under 2026-07-28. The official clients fail after 10.
ELICITATION_ROUNDS = 9
# Seconds that each of those rounds waits, by default.
ELICITATION_ROUND_WAIT = 4
# Seconds that a stream waits for a decision, under 2025-11-25. Many hosts give up after 60.
ELICITATION_STREAM_WAIT = 45
