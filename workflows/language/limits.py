"""Every size, depth, count and time limit of the language. docs/language.md explains them."""

KIB = 1024
MIB = 1024 * KIB

# A document. Nodes, depth and expanded characters count an alias as what it stands for.
YAML_BYTES = MIB
YAML_NODES = 10_000
YAML_DEPTH = 64
YAML_EXPANDED_CHARS = 4 * MIB
NAME_CHARS = 200
PATH_TEMPLATE_CHARS = 2 * KIB

# What is said about a document
PROBLEMS = 50
QUOTED_CHARS = 200
SUGGESTION_CHARS = 48
SUGGESTION_CANDIDATES = 200

# A step
VALUE_BYTES = 4 * MIB
JSON_DEPTH = 64
TEXT_WORK_BYTES = 128 * MIB
RETRY_ATTEMPTS = 10
RETRY_DELAY_MS = 60_000
MIN_TIMEOUT_MS = 100
MAX_TIMEOUT_MS = 600_000
CALL_DEPTH = 8
FAN_OUT_ITEMS = 10_000
FAN_OUT_WORKERS = 200
TAKEN_ITEMS = 10_000
PROJECTED_FIELDS = 100

# The ${...} expressions of one step
EXPRESSION_CHARS = 64 * KIB
EXPRESSION_TERMS = 10_000
EXPRESSION_DEPTH = 64

# A guard's regular expression
PATTERN_CHARS = 4 * KIB
PATTERN_UNROLLED_CHARS = 1_000_000
PATTERN_SECONDS = 2

# A template
TEMPLATE_BYTES = 256 * KIB
TEMPLATE_DEPTH = 64
TEMPLATE_LOOP_ROUNDS = 10_000
TEMPLATE_LIST_ITEMS = 10_000
TEMPLATE_OPERATIONS = 2_000_000

# A decimal has the range and precision of .NET's, which existing workflows were written against.
DECIMAL_MAGNITUDE = 2**96
DECIMAL_PLACES = 28
NUMBER_CHARS = 400
