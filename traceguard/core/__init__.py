"""What every layer shares: JSON values, the event vocabulary, codes and redaction."""
