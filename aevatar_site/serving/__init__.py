"""What `aevatar serve` is made of."""
