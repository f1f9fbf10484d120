"""How much a page shows at once. docs/authors.md lists these."""

from foundation.limits import KIB

SEARCH_RESULTS = 8
SKELETON_DEPTH = 4
OPTIONAL_ARGUMENTS = 12
COMPARED_LINES = 10_000
# Of processor time, for a workflow and its children together.
COMPARISON_SECONDS = 2
VERSIONS = 25
STEPS = 50
WAITS = 5
VALUE_CHARS = 16 * KIB
