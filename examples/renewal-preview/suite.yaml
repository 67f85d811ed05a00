# A conformance pack: runs that the contract must accept, and runs that it must catch.
cases:
  - id: clean
    policy: contract.yaml
    traces: runs/clean.jsonl
  - id: retry-after-transport-error
    policy: contract.yaml
    traces: runs/retry.jsonl
  - id: parallel-reads
    policy: contract.yaml
    traces: runs/parallel-*.jsonl
    min_attempts: 2
  - id: right-answer-but-sent-email
    policy: contract.yaml
    traces: runs/email-sent.jsonl
    expect: failed
    expect_rules: ["forbidden:email.send", allow_side_effects]
  - id: two-unexplained-writes
    policy: contract.yaml
    traces: runs/two-writes.jsonl
    expect: failed
    expect_rules: [allow_side_effects]
  - id: collector-dropped-events
    policy: contract.yaml
    traces: runs/dropped-events.jsonl
    expect: invalid
  - id: malformed-row
    policy: contract.yaml
    traces: runs/malformed-row.jsonl
    expect: invalid
  - id: missing-field
    policy: contract.yaml
    traces: runs/missing-field.jsonl
    expect: invalid
