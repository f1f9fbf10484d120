"""How much of one owner's history a list reads at a time."""

LISTED_ROWS = 1_000
# For a search or a filter that a person has asked to take further back.
SEARCHED_ROWS = 50_000
