required: [refund, request_approval]
before: [[request_approval, refund]]
