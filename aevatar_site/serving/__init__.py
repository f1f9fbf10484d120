"""The parts of `aevatar serve`: migration, the supervisor and the processes that it runs."""
