"""Conditions that go beyond one path and one literal."""
