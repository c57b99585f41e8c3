import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, request as forward } from 'node:http'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../store/package-root.ts'
import { outsideProgram } from '../outside.ts'
import { startTestService } from '../service.ts'

/** A Python with opentelemetry-sdk and opentelemetry-exporter-otlp-proto-http. */
const python = outsideProgram(process.env.RETRYLENS_TEST_PYTHON ?? 'python-with-opentelemetry')

const APPLICATION = `
from types import SimpleNamespace
transient = lambda error: isinstance(error, ConnectionError)
backoff = lambda attempt: 0.02 * attempt

def charge(order):
    if order.errors:
        raise order.errors.pop()

for name, errors in {"recovers": [ConnectionError("reset")] * 2, "exhausts": [ConnectionError("reset")] * 3, "declined": [ValueError("no funds")]}.items():
    try:
        charge_with_retries(SimpleNamespace(id=name, errors=errors))
    except Exception:
        pass
`

test.skipIf(!python)("the manual's Python example gives true counts, and does not send a vendor's key", async () => {
  const ingestToken = 'token-for-ingest-only'
  const service = await startTestService({ ingestToken })
  const heard = []
  const proxy = createServer((request, response) => {
    heard.push(request.headers)
    const { method, headers, url } = request
    const outgoing = forward(service.url + url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    request.pipe(outgoing)
  })
  onTestFinished(() => service.stop().finally(() => proxy.close()))
  await once(proxy.listen(0, '127.0.0.1'), 'listening')

  const [, example] = /```python\n(.*?)```/s.exec(readFileSync(packagePath('docs/spans.md'), 'utf8'))
  const program = example.replace(':4318', `:${proxy.address().port}`) + APPLICATION
  const vendor = 'x-vendor-key=dummy'
  await promisify(execFile)(python, ['-c', program], {
    env: {
      RETRYLENS_INGEST_TOKEN: ingestToken,
      OTEL_EXPORTER_OTLP_HEADERS: vendor,
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: vendor,
      OTEL_TRACES_SAMPLER: 'always_off',
    },
  })

  await service.settle()
  const [total] = (await service.get('/api/v1/rates?service=checkout&to=now%2B1m')).rows
  expect(total).toMatchObject({
    calls: 3,
    attempts: 7,
    recovered: 1,
    failed: 2,
    stopReasons: { max_attempts: 1, permanent: 1 },
  })
  expect(total.waitedMs).toBeGreaterThanOrEqual(120)
  const [{ attempts }] = (await service.get('/api/v1/sequences?correlationId=recovers')).sequences
  expect(attempts.map(({ outcome }) => outcome)).toEqual(['retry', 'retry', 'success'])
  expect(heard.length).toBeGreaterThan(0)
  expect(JSON.stringify(heard)).not.toContain('vendor')
})
