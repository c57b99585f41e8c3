/**
 * Saves a small data directory made by this build, with its answers, for test/upgrade to open in every later one.
 * Run it once for each release that adds a migration: `npm run build && npx tsx scripts/freeze-data-format.ts`.
 */
import { execFileSync } from 'node:child_process'
import { rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { DAY_MS, HOUR_MS } from '../model/time.ts'
import { packagePath } from '../store/package-root.ts'
import { loadMigrations } from '../store/schema/migrate.ts'
import { scratchDir } from '../store/test/open.ts'
import { spawnService } from '../test/service.ts'
import { call } from '../test/spans.ts'

const dataDir = scratchDir()
const service = await spawnService(['--data-dir', dataDir])
const now = Date.now()

async function post(path: string, body: object): Promise<void> {
  const answer = await fetch(`${service.url}/api/v1/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  })
  if (!answer.ok) throw new Error(await answer.text())
}

const details = {
  environment: 'production',
  version: '1.2.3',
  library: 'p-retry',
  errorType: 'ECONNRESET',
  statusCode: 503,
  message: 'naïve 😀',
  idempotent: false,
  maxAttempts: 3,
  retryAfterMs: 50,
  plannedBackoffMs: 80,
  idempotencyKeyHash: 'abc',
}
const outer = call(2, { ...details, correlationId: 'order-1', time: now - DAY_MS })
await service.send([
  ...outer,
  ...call(1, { service: 'billing', parentSequenceId: outer[0]?.sequenceId, time: now - DAY_MS + 10 }),
  { count: 500, time: now - DAY_MS },
  ...Array.from({ length: 20 }, () =>
    call(0, {
      outcome: 'gave_up',
      stopReason: 'quota',
      errorClass: 'transient',
      quotaAvailable: 0,
      quotaCapacity: 500,
    }),
  ).flat(),
])
let incident: { id: string } | undefined
while (!incident) {
  await sleep(1000)
  incident = (await service.get('/api/v1/incidents')).incidents[0]
}
await post(`incidents/${incident.id}/notes`, { text: 'Rolled back.' })
await post('silences', { matchers: { service: 'billing' }, comment: 'Maintenance', duration: '1h' })

const range = `from=${now - 2 * DAY_MS}&to=${now + HOUR_MS}`
const whole = [
  `rates?${range}&groupBy=environment,service`,
  ...['1m', '1h'].map((step) => `rates?${range}&step=${step}`),
  `rates?from=${now - DAY_MS}&to=${now - DAY_MS + HOUR_MS}&step=10s`,
  'sequences?correlationId=order-1',
]
const answers: Record<string, unknown> = {}
for (const path of whole) answers[path] = await service.get(`/api/v1/${path}`)
// An open incident goes on to resolve, so only what cannot change is kept of it.
const { startsAt, alerts, notes } = await service.get(`/api/v1/incidents/${incident.id}`)
answers[`incidents/${incident.id}`] = {
  startsAt,
  notes,
  alerts: alerts.map(({ id, rule }: Record<string, string>) => ({ id, rule })),
}
// A crash leaves the journal to the next version too.
await service.send(call(1, { ...details, correlationId: 'order-2', time: now - 3 * DAY_MS }))
await service.kill('SIGKILL')
if (['a', 'b'].every((file) => statSync(join(dataDir, 'journal', file)).size === 0)) {
  throw new Error('The journal was emptied just before the crash; run this again.')
}
answers['sequences?correlationId=order-2'] = { sequences: [{ attemptCount: 2, library: details.library }] }

const name = packagePath(`test/upgrade/format-${(await loadMigrations()).at(-1)?.version}`)
execFileSync('tar', ['-czf', `${name}.tar.gz`, '-C', dataDir, 'clickhouse', 'journal'])
writeFileSync(`${name}.json`, `${JSON.stringify(answers, null, 2)}\n`)
rmSync(dataDir, { recursive: true })
console.log(`Wrote ${name}.tar.gz and ${name}.json`)
