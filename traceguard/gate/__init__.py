"""Many attempts at many cases: suites, verdicts, and comparing two runs."""
