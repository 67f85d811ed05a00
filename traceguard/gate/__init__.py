"""Many attempts at many cases: suites and verdicts."""
