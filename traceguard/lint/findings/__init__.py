"""One small unit per finding. Each has a function `flags(policy)`."""
