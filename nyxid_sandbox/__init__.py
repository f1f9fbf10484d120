"""A local server that imitates NyxID's HTTP API, for trying the gateway and for testing it."""
