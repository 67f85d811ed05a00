"""The search behind lint and diff. It gives a witness, a proof, or unknown."""
