import { expect, test } from 'vitest'
import { hostMatcher, isPlumbing } from './ignored.ts'

// These are only judged, never sent.
test.each<[string, boolean, Record<string, string>?]>([
  ['http://169.254.169.254/metadata/identity/oauth2/token', true],
  ['http://169.254.170.2:80/v2/credentials/1', true],
  ['http://[fd00:ec2::254]/anything', true],
  ['http://metadata.google.internal./', true],
  ['http://127.0.0.1:9001/2018-06-01/runtime/invocation/next', true],
  ['http://agent:8126/v0.4/traces', true],
  ['http://agent:8126/info', true],
  ['https://o1.ingest.sentry.io/api/42/envelope/?sentry_version=7', true],
  ['https://collector.newrelic.com/agent_listener/invoke_raw_method', true],
  ['http://collector:4317/opentelemetry.proto.collector.trace.v1.TraceService/Export', true],
  ['https://vendor.example/otlp/v1/metrics', true, { 'User-Agent': 'OTel-OTLP-Exporter-JavaScript/0.200.0' }],
  ['https://retrylens.example/v1/traces', true, { 'x-retrylens-sent-at': '1' }],
  ['https://audit.example/v1/logs', false],
  ['https://shop.example/info', false],
  ['https://metadata.shop.example/products', false],
  ['https://169.254.169.254.example/', false],
])('%s is plumbing: %s', (url, expected, headers = {}) => {
  const [, origin, path] = /^(\w+:\/\/[^/]+)(.*)$/.exec(url) ?? []
  expect(isPlumbing({ origin, path, headers: () => headers })).toBe(expected)
})

test.each([
  ['', 'a.example', false],
  ['a.example, B.example', 'b.example', true],
  ['a.example', 'a.example:8443', true],
  ['a.example', 'aXexample', false],
  ['a.example', 'not.a.example', false],
  ['a.example:443', 'a.example', true],
  ['a.example:8443', 'a.example:9443', false],
  ['*.internal', 'db.eu.internal:80', true],
  ['https://a.example/', 'a.example', true],
  ['[::1]', '[::1]:3000', true],
  ['(', 'a.example', false],
])('the ignored hosts "%s" match %s: %s', (patterns, host, expected) => {
  expect(hostMatcher(patterns)(host)).toBe(expected)
})
