"""A file for each kind of condition: how it is written, what it means and how it is worded."""
