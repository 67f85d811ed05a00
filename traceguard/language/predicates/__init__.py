"""A file for each predicate: its roles, monitor and wording, and the prover's view of it."""
