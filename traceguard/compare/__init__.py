"""Where two runs first part ways."""
