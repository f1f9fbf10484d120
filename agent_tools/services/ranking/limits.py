"""How much work one search does. docs/search.md explains these."""

# The first places are filled one at a time, from this many of the best matches.
LEADING_PLACES = 10
CONTENDERS = 60
# Up to this many operations, every contract is checked, and its fault reported, whatever the query.
CHECKED_WHOLE = 100
