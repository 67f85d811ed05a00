"""The compiled form of a policy, and its JSON wire form."""
