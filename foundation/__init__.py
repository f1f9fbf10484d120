"""What knows nothing of the product: refusals, text, the database, streams and telemetry."""
