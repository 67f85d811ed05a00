"""From YAML to the IR, with positioned errors."""
