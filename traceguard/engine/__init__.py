"""Evaluating the IR over a stream of events."""
