"""The proxy: who may call which service, and what passes in each direction."""
