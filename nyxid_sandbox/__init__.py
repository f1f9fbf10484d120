"""A local server that speaks NyxID's wire, for trying the gateway and for testing it."""
