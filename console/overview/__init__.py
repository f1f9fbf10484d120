"""The overview page. It plots running totals that a sweep keeps, so it reads no calls."""
