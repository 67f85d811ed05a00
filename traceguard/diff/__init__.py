"""What an edit to a policy lets through."""
