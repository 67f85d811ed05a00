"""The search's limits. They count states, never seconds, so that answers are repeatable."""

MOST_LETTERS = 3000
MOST_STEPS = 30_000
"""Transitions tried in one exploration, before the allowance for a long witness."""
MOST_STEPS_TO_SHORTEN = 10_000
LONGEST_WITNESS = 20_000


class OutOfReach(Exception):
    """The prover cannot tell. The message says which limit was met, or what has no model."""
