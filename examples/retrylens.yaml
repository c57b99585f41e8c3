# Check it:  retrylens check-config examples/retrylens.yaml
# Use it:    retrylens serve --config examples/retrylens.yaml
# It reads SLACK_WEBHOOK_URL, PAGERDUTY_ROUTING_KEY and HOOK_SECRET from the environment.

publicUrl: https://retrylens.example.com
traceUrl: https://jaeger.example.com/trace/{traceId}

channels:
  - name: payments-chat
    type: slack
    url: ${SLACK_WEBHOOK_URL}
  - name: on-call
    type: pagerduty
    routingKey: ${PAGERDUTY_ROUTING_KEY}
    minSeverity: critical
  - name: ops
    type: webhook
    url: https://ops.example.com/hooks/retrylens
    secret: ${HOOK_SECRET}

# A team's channels get the alerts of its services. The other channels get everything.
teams:
  - name: payments
    services: ["pay-*", billing]
    channels: [payments-chat]

# Which service answers at a host, where the name does not say.
dependencies:
  - name: pay-api
    hosts: [payments, "payments-lb.internal:8443"]

# These add to the six built-in rules.
rules:
  # A rule with a built-in rule's name replaces it.
  - name: quota-low
    signal: quota_low
    threshold: 30%

  # Payments matter more: watch each operation, and tell the team early.
  - name: payment-retries
    signal: retry_rate
    environment: production
    dependency: payments
    perOperation: true
    threshold: 5%
    window: 5m
    for: 2m
    minAttempts: 200
    severity: warning
    channels: [payments-chat]
