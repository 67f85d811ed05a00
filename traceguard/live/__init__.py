"""Asking a policy before a call runs: the guard, the decorator and the hook."""
