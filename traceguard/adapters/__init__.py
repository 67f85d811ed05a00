"""Reading frameworks' and coding agents' own logs. Imported only when a log is to be read."""
