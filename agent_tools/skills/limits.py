"""The limits on skills. docs/skills.md explains them."""

from foundation.limits import KIB, MIB

# What NyxID recommends
RECOMMENDATIONS = 50
DEPENDENCIES = 16

# What a package holds. Its download is a read like any other, so RESPONSE_BYTES bounds that.
UNPACKED_BYTES = 16 * MIB
TEXT_BYTES = 4 * MIB
FILES = 1000
ENTRIES = 5000
FILE_PATH_CHARS = 255
FRONTMATTER_CHARS = 16 * KIB

# What a caller gets back
PAGE_BYTES = 16 * KIB
LISTING_BYTES = 8 * KIB
SUGGESTED_REFS = 10
