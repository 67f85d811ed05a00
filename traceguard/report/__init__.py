"""What reports share: the masked violation, and the writers of each format."""
