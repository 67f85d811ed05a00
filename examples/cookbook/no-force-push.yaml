rules:
  - id: no-force-push
    description: History on the remote is never rewritten.
    max_count:
      max: 0
      match:
        name: shell
        where:
          - arguments.command contains "git push"
          - arguments.command contains ["--force", " -f", " +"]
