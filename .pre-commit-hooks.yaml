- id: traceguard-lint
  name: traceguard lint
  description: Find mistakes in TraceGuard policies.
  entry: traceguard lint
  language: python
  files: '(^|/)(policies|contracts)/.*\.ya?ml$|(^|[/.])(policy|contract)\.ya?ml$'

- id: traceguard-check
  name: traceguard check
  description: Check that traces are well-formed.
  entry: traceguard check --with-filename
  language: python
  files: '\.(jsonl|ndjson)(\.gz)?$'

- id: traceguard-policy
  name: traceguard policy
  description: "Check traces against a policy. Name it with args: [--policy, PATH]."
  entry: traceguard policy --with-filename
  language: python
  files: '\.(jsonl|ndjson)(\.gz)?$'
  args: [--policy, policy.yaml]
