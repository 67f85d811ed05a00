"""Reasoning about policies without running an agent: lint, diff and their search."""
