"""Reading traces and checking their structure."""
