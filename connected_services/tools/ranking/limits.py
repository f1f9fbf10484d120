"""How much work one search does. docs/search.md explains these."""

# The first places are filled one at a time, from this many of the best matches.
LEADING_PLACES = 10
CONTENDERS = 60
# However few results are wanted, this many contracts are checked, and their faults reported.
CHECKED_CONTRACTS = 50
