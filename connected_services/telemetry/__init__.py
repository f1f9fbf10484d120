"""What the gateway tells its operators. Only ids it made and words from fixed lists go in."""
