"""The gate's masked document, and a file for each format."""
