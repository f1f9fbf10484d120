"""General-purpose code that knows nothing of the product."""
