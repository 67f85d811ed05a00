"""Finding likely mistakes in a policy."""
