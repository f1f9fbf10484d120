"""The size, depth, count and time limits of the workflow language.

`make docs` builds docs/reference/limits.md from the comments.
"""

KIB = 1024
MIB = 1024 * KIB
SECOND = 1000

# A workflow's YAML

# A document.
YAML_BYTES = MIB
# Its nodes, with aliases expanded.
YAML_NODES = 10_000
# Its nesting, likewise.
YAML_DEPTH = 64
# Its text, likewise.
YAML_EXPANDED_CHARS = 4 * MIB
# A name or an id.
NAME_CHARS = 200
# `path_template`.
PATH_TEMPLATE_CHARS = 2 * KIB
# Values in written `arguments`.
ARGUMENT_VALUES = 10_000
# Problems or warnings in one list.
PROBLEMS = 50
# Text quoted in a problem.
QUOTED_CHARS = 200
# Parameters that are checked, children included. Checking then stops and says so; a run fails on
# what it missed.
CHECKED_CHARS = 128 * KIB
# Text searched for a problem's exact position.
LOCATED_CHARS = 32 * KIB
# A misspelt name for which a fix is suggested.
SUGGESTION_CHARS = 48
# Names that it is compared with.
SUGGESTION_CANDIDATES = 200

# A step

# An input, an output or an expanded parameter.
VALUE_BYTES = 4 * MIB
# JSON nesting.
JSON_DEPTH = 64
# All text handled by one step's expressions, or one template.
TEXT_WORK_BYTES = 128 * MIB
# `max_attempts`.
RETRY_ATTEMPTS = 10
# A delay between attempts.
RETRY_DELAY_MS = 60_000
# The least `timeout_ms`.
MIN_TIMEOUT_MS = 100
# The greatest `timeout_ms`.
MAX_TIMEOUT_MS = 600_000
# Nested `workflow_call` steps.
CALL_DEPTH = 8
# Items of a fan-out.
FAN_OUT_ITEMS = 10_000
# Its children under way at once, and the children of a `parallel`.
FAN_OUT_WORKERS = 200
# Children of a `race`.
RACERS = 10
# Rounds of a `while`.
LOOP_ROUNDS = 10_000
# `max_pages`, by default.
DEFAULT_PAGES = 100
# The same, at most.
PAGES = 1000
# `ttl_seconds`.
CACHE_SECONDS = 86_400
# Fields kept by `json_extract`.
PROJECTED_FIELDS = 100
# A model step's `choices`, or its `schema`.
ANSWER_FORM_CHARS = 32 * KIB
# The `state.NAME` values that a workflow sets.
STATE_NAMES = 32
# One of them.
STATE_VALUE_BYTES = 256 * KIB

# Expressions, patterns and templates

# One `${...}` expression, or a JMESPath expression with its values filled in.
EXPRESSION_CHARS = 64 * KIB
# Terms in one step's expressions.
EXPRESSION_TERMS = 10_000
# An expression's nesting.
EXPRESSION_DEPTH = 64
# A guard's `pattern`.
PATTERN_CHARS = 4 * KIB
# The same with its repeats written out.
PATTERN_UNROLLED_CHARS = 100_000
# The time to search with it.
PATTERN_SECONDS = 2
# A template's text.
TEMPLATE_BYTES = 256 * KIB
# Its tokens.
TEMPLATE_TOKENS = 65_536
# Its nesting.
TEMPLATE_DEPTH = 64
# Rounds of a loop and those inside it.
TEMPLATE_LOOP_ROUNDS = 10_000
# Items added by `append`.
TEMPLATE_LIST_ITEMS = 10_000
# Operations in one rendering.
TEMPLATE_OPERATIONS = 2_000_000
# The longest template that is cached once parsed.
CACHED_TEMPLATE_CHARS = 16 * KIB
# A decimal stays below this. The range is .NET's, which existing workflows were written against.
DECIMAL_MAGNITUDE = 2**96
# Its decimal places, also .NET's.
DECIMAL_PLACES = 28
# A number in an expression.
NUMBER_CHARS = 400

# Waits, in milliseconds

# `delay`, by default.
DEFAULT_DELAY = SECOND
# `human_approval`, by default.
DEFAULT_APPROVAL_WAIT = 3600 * SECOND
# `human_input`, by default.
DEFAULT_INPUT_WAIT = 1800 * SECOND
# Any wait: 30 days. Also the default for `wait_signal`.
LONGEST_WAIT = 30 * 86_400 * SECOND
