"""Output formats. Each renders a document that was masked before it arrived."""
