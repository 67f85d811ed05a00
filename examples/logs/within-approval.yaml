fail_closed: true
facts:
  approved:
    match: {name: request_approval, output: {approved: true}}
    per: arguments.order_id
    last: output.amount
rules:
  - id: within-approval
    every: {match: {name: refund}, must: arguments.amount <= approved(arguments.order_id)}
