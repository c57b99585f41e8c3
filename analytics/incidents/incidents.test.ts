import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { byIncident } from '../../alerting/incident-grouping.ts'
import { unsettledAlerts } from '../../alerting/stored.ts'
import { MINUTE, type Rig, SECOND, startRig } from '../../alerting/test/rig.ts'
import { traffic } from '../../alerting/test/traffic.ts'
import { raw, sql } from '../../store/sql.ts'
import { record } from '../../store/test/open.ts'
import { Archivist, analysisTable, archive } from './archive.ts'
import { alertsOf } from './read.ts'
import { reportOf as render } from './report.ts'
import { type Incident, incidentSchema, type Timeline, timelineSchema } from './schema.ts'

let rig: Rig
beforeAll(async () => {
  rig = await startRig()
})
afterAll(async () => {
  await rig.stopEvaluators()
  await rig.stop()
})

const fail = (error: unknown) => expect.unreachable(String(error))
const iso = (time: number) => new Date(time).toISOString()
const incidentsIn = async (environment: string) =>
  (await rig.service.get(`/api/v1/incidents?environment=${environment}`)).incidents
const reportOf = async (id: string) => (await fetch(`${rig.service.url}/api/v1/incidents/${id}/report.md`)).text()

describe('an outage beneath nested calls', () => {
  const HOSTILE = 'boom <script>alert(1)</script> <!channel> | [x](http://x.example) *b*'
  let onset: number
  let incident: Incident

  beforeAll(async () => {
    const start = rig.freshTime()
    onset = start + 10 * MINUTE + 3 * SECOND
    const [spent, mended, end] = [onset + MINUTE, onset + 3 * MINUTE, start + 20 * MINUTE]
    const inner = { environment: 'prod', service: 'checkout', dependency: 'db', perSecond: 2 }
    const outer = { environment: 'prod', service: 'web', dependency: 'checkout-api', perSecond: 2 }
    const mail = { environment: 'prod', service: 'mailer', dependency: 'smtp', perSecond: 2 }
    // The outer call starts first, so the order of failures alone would blame it.
    const outerCalls = traffic({ ...outer, from: onset, to: mended, failing: 10 })
    const nested = traffic({ ...inner, from: onset + 5, to: spent, failing: 10, errorMessage: HOSTILE }).map(
      (attempt, at) => ({ ...attempt, serviceVersion: '2.0', parentSequenceId: outerCalls[at]?.sequenceId }),
    )
    await record(rig.service.store, [...outerCalls, ...nested])
    await rig.record(
      { ...inner, from: start, to: onset - MINUTE, serviceVersion: '1.0' },
      { ...inner, from: onset - MINUTE, to: onset, serviceVersion: '2.0' },
      { ...inner, from: spent, to: mended, failing: 10, ending: 'quota' },
      { ...inner, from: mended, to: end, quotaAvailable: 500, quotaCapacity: 500 },
      { ...outer, from: start, to: onset, failing: 3, ending: 'permanent' },
      { ...outer, from: mended, to: end },
      { ...mail, from: start, to: onset },
      { ...mail, from: onset, to: mended, failing: 10 },
      { ...mail, from: mended, to: end },
    )
    await rig.evaluator().run(onset, end)
    const { incidents } = await rig.service.get('/api/v1/incidents?dependency=db')
    incident = incidentSchema.parse(await rig.service.get(`/api/v1/incidents/${incidents[0].id}`))
  })

  it('is one incident, apart from an unrelated one at the same time', async () => {
    const incidents = await incidentsIn('prod')
    expect(incidents.map(({ dependencies }) => dependencies.sort()).sort()).toEqual([['checkout-api', 'db'], ['smtp']])
    expect(incident.state).toBe('resolved')
    expect(new Set(incident.alerts.map(({ incidentId }) => incidentId))).toEqual(new Set([incident.id]))
  })

  it('starts at the first failure, before the alert, and ends at the last', () => {
    expect(incident.startsAt).toBe(iso(onset))
    expect(incident.alertedAt > incident.startsAt).toBe(true)
    expect(incident.endsAt).toBe(iso(onset + 3 * MINUTE - 450))
  })

  it('blames the deepest dependency, and multiplies along the chain', () => {
    expect(incident.impact.origin).toMatchObject({ dependency: 'db', firstFailureAt: iso(onset + 5) })
    const [web, checkout] = incident.impact.chain
    expect([web, checkout]).toMatchObject([
      { service: 'web', depth: 0 },
      { service: 'checkout', depth: 1 },
    ])
    expect(checkout?.cumulativeMultiple).toBeCloseTo(Number(web?.multiple) * Number(checkout?.multiple))
  })

  it('counts its impact exactly', () => {
    expect(incident.impact).toMatchObject({ retries: 480, recovered: 0, waitedMs: 480 * 40 })
    expect(incident.impact.stopReasons).toMatchObject({ max_attempts: 480, quota: 240 })
    expect(incident.sequences.map(({ stopReason }) => stopReason)).toEqual(
      expect.arrayContaining(['quota', 'max_attempts']),
    )
  })

  it('tells what happened in order, without the usual 404s', () => {
    const { events } = incident
    expect(events.map(({ time }) => time)).toEqual(events.map(({ time }) => time).sort())
    const timeOf = (kind: string) => events.find((event) => event.kind === kind)?.time
    expect(events[0]).toMatchObject({ time: iso(onset - MINUTE), text: 'checkout changed from version 1.0 to 2.0' })
    expect(timeOf('first_failure')).toBe(iso(onset))
    expect(events.filter(({ kind }) => kind === 'retries_began').map(({ service }) => service)).toEqual([
      'web',
      'checkout',
    ])
    expect(timeOf('first_give_up')).toBe(iso(onset + 50))
    expect([timeOf('quota_low'), timeOf('quota_exhausted')]).toEqual([iso(onset + MINUTE), iso(onset + MINUTE)])
    expect(timeOf('recovery')).toBe(incident.endsAt)
    for (const kind of ['peak', 'alert_firing', 'alert_resolved']) expect(timeOf(kind)).toBeDefined()
    expect(events.filter(({ text }) => text.includes('permanent failure'))).toEqual([])
  })

  it('states one peak retry rate, and the peak event no other', () => {
    expect(incident.impact.peakRetryRate).toBe(0.5)
    expect(incident.events.find(({ kind }) => kind === 'peak')?.text).toBe(
      'Peak: of 80 attempts on the affected series in 10s, 100% failed. Retries among them: 40',
    )
  })

  it('has examples that can be looked up', async () => {
    const { sequences } = await rig.service.get(`/api/v1/sequences?correlationId=${incident.sequences[0]?.id}`)
    expect(sequences.map(({ id }) => id)).toContain(incident.sequences[0]?.id)
  })

  it('takes notes, and lets them go', async () => {
    const route = `incidents/${incident.id}/notes`
    const note = await rig.request('POST', route, { text: 'Rolled back', author: 'Ana', time: iso(onset + MINUTE) })
    expect(note.status).toBe(201)
    expect(await reportOf(incident.id)).toContain('| Ana: Rolled back |')
    expect((await rig.request('DELETE', `${route}/${note.body.id}`)).status).toBe(204)
    expect(await reportOf(incident.id)).not.toContain('Rolled back')
    expect((await rig.request('POST', route, { text: ' ' })).body.parameter).toBe('text')
    expect((await rig.request('POST', 'incidents/none/notes', { text: 'x' })).status).toBe(404)
  })

  it('keeps error texts as text in the report', async () => {
    const report = await reportOf(incident.id)
    expect(report).toContain(
      'boom &lt;script&gt;alert(1)&lt;/script&gt; &lt;!channel&gt; \\| \\[x\\](http\\://x.example) \\*b\\*',
    )
    expect(report).not.toMatch(/<script|<!channel/)
    expect(report).toContain('**Likely origin:** db.')
  })

  it('has the same events in the timeline of its range', async () => {
    const timeline: Timeline = await rig.service.get(
      `/api/v1/timeline?from=${onset - 5 * MINUTE}&to=${onset + 9 * MINUTE}&service=checkout`,
    )
    const own = (events: Timeline['events']) => events.filter(({ service }) => service === 'checkout')
    expect(own(timelineSchema.parse(timeline).events)).toEqual(own(incident.events))
  })

  it('is drawn on by a backtest', async () => {
    const rule = { signal: 'retry_rate', threshold: 0.1, window: '1m', for: '30s', minAttempts: 50, service: 'web' }
    const { body } = await rig.request('POST', 'rules/backtest', {
      rule,
      from: onset - 10 * MINUTE,
      to: onset + 10 * MINUTE,
    })
    // Seven seconds of failures make 14 retries in 134 attempts.
    const wouldFireAt = onset + 7 * SECOND + 30 * SECOND
    expect(body.alerts).toMatchObject([{ service: 'web', state: 'resolved', firedAt: iso(wouldFireAt) }])
    expect(body.incidents).toMatchObject([
      { id: incident.id, soonerByMs: Date.parse(incident.alertedAt) - wouldFireAt },
    ])
    expect(Math.max(...body.series[0].points.map(({ value }) => value))).toBe(0.5)
    rig.evaluator(`builtInRules: true\n${body.yaml}`)
    expect((await rig.service.get('/api/v1/rules')).rules.slice(6)).toEqual([body.rule])
    rig.evaluator()
  })

  it('stays readable after its attempts have expired', async () => {
    const { store } = rig.service
    await new Archivist(store).round(rig.service.config.current, fail, () => false)
    for (const table of ['attempts', 'rollup_10s', 'rollup_1m', 'rollup_1h']) {
      await store.upkeep.command(sql`TRUNCATE TABLE ${raw(table)}`)
    }
    expect(await rig.service.get(`/api/v1/incidents/${incident.id}`)).toEqual(incident)
  })
})

it('backtests the same across the chunks of a long range', async () => {
  const start = rig.freshTime()
  const many = Array.from({ length: 500 }, (_, at) => ({
    environment: 'many',
    service: `s${at}`,
    from: start,
    to: start + 1,
  }))
  // A part of the range is three hours, so one ends in the middle of the outage.
  await rig.record(...many, { environment: 'many', from: start, to: start + 4 * MINUTE, failing: 10, perSecond: 1 })
  const rule = { signal: 'error_rate', environment: 'many' }
  const alertsFrom = async (from: number) =>
    (await rig.request('POST', 'rules/backtest', { rule, from, to: start + 30 * MINUTE })).body.alerts
  expect(await alertsFrom(start)).toMatchObject([{ resolution: 'no_data' }])
  expect(await alertsFrom(start - 178 * MINUTE)).toEqual(await alertsFrom(start))
  const refusal = await rig.request('POST', 'rules/backtest', { rule, from: 'now-32d' })
  expect(refusal).toMatchObject({ status: 400, body: { detail: expect.stringContaining('Choose at most 31d') } })
  expect((await rig.request('POST', 'rules/backtest', { rule, from: 'now-31d' })).status).toBe(200)
})

describe('a timeline', () => {
  it('tells of failures that raised no alert, and of no recovery while they go on', async () => {
    const start = rig.freshTime()
    const edge = { environment: 'quiet', perSecond: 2 }
    await rig.record(
      { ...edge, from: start, to: start + 5 * MINUTE },
      { ...edge, from: start + 5 * MINUTE, to: start + 6 * MINUTE, failing: 10 },
      { ...edge, from: start + 6 * MINUTE, to: start + 10 * MINUTE, failing: 10, ending: 'quota' },
    )
    const { events, impact } = await rig.service.get(`/api/v1/timeline?from=${start}&to=${start + 20 * MINUTE}`)
    expect(events.map(({ kind }) => kind).sort()).toEqual(
      ['first_failure', 'retries_began', 'first_give_up', 'peak', 'quota_low', 'quota_exhausted'].sort(),
    )
    expect(impact).toMatchObject({ calls: 1200, retries: 120, failed: 600 })
  })

  it('begins with a lone failure in the step before the rise', async () => {
    const start = rig.freshTime()
    const [edge, rise] = [{ environment: 'edge', perSecond: 5 }, start + MINUTE]
    await rig.record(
      { ...edge, from: start, to: rise },
      { ...edge, from: rise - 20, to: rise - 19, failing: 10, ending: 'recovered' },
      { ...edge, from: rise + SECOND, to: rise + MINUTE, failing: 10 },
    )
    const { events } = await rig.service.get(`/api/v1/timeline?from=${start}&to=${rise + MINUTE}&environment=edge`)
    expect(events.slice(0, 2)).toMatchObject([
      { kind: 'first_failure', time: iso(rise - 20) },
      { kind: 'retries_began', time: iso(rise + 30) },
    ])
  })

  it("tells of one operation's own failures, not its neighbour's", async () => {
    const start = rig.freshTime()
    const failing = { environment: 'one-operation', to: start + MINUTE, failing: 10 }
    await rig.record(
      { ...failing, operation: 'charge', from: start, errorMessage: 'Charge failed' },
      { ...failing, operation: 'refund', from: start + 3 * SECOND, perSecond: 1, errorMessage: 'Refund failed' },
    )
    const { events, impact } = await rig.service.get(`/api/v1/timeline?from=${start}&to=${failing.to}&operation=refund`)
    expect(events[0]).toMatchObject({ time: iso(start + 3 * SECOND), text: expect.stringContaining('Refund failed') })
    expect(impact.origin.leadingError).toBe('HTTP 503: Refund failed')
  })

  it('is empty for a range without data', async () => {
    const timeline = timelineSchema.parse(await rig.service.get('/api/v1/timeline?from=0&service=none'))
    expect(timeline).toMatchObject({ events: [], sequences: [], impact: { attempts: 0, origin: null } })
  })
})

it('serves an open incident from the archive only while one that was slow to work out is fresh', async () => {
  const start = rig.freshTime()
  const failing = { environment: 'slow', failing: 10, perSecond: 2 }
  await rig.record({ ...failing, from: start, to: start + MINUTE })
  await rig.evaluator().run(start + MINUTE, start + MINUTE)
  const [{ id }] = await incidentsIn('slow')
  const { store } = rig.service
  const alerts = await alertsOf(store.reads, id)
  const retries = async () => (await rig.service.get(`/api/v1/incidents/${id}`)).impact.retries

  await archive(store, [id, alerts], { config: rig.service.config.current, now: Date.now() - SECOND, last: false })
  await rig.record({ ...failing, from: start + MINUTE, to: start + 2 * MINUTE })
  expect(await retries()).toBe(120)
  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 30 * MINUTE)
  onTestFinished(() => later.mockRestore())
  expect(await retries()).toBe(240)
})

it('archives slow incidents one at a turn, each in its turn, and rests in between', async () => {
  const { store } = rig.service
  const start = rig.freshTime()
  const failing = { environment: 'turns', failing: 10, perSecond: 2, from: start, to: start + MINUTE }
  await rig.record({ ...failing, dependency: 'one' }, { ...failing, dependency: 'two' })
  await rig.evaluator().run(start + MINUTE, start + MINUTE)
  const waiting = byIncident(await unsettledAlerts(store.reads)).size
  expect(waiting).toBeGreaterThan(1)

  let clock = 0
  const saved: string[] = []
  const spies = [
    vi.spyOn(performance, 'now').mockImplementation(() => clock),
    vi.spyOn(analysisTable, 'save').mockImplementation(async (_, analyses) => {
      clock += 2 * SECOND
      saved.push(analyses[0]?.id ?? `no figures ${clock}`)
    }),
  ]
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore()
  })
  const archivist = new Archivist(store)
  for (let turn = 1; turn <= waiting; turn++) {
    expect(await archivist.turn(rig.service.config.current, fail, () => false)).toBe(10 * SECOND)
    expect([saved.length, new Set(saved).size]).toEqual([turn, turn])
  }
})

it('reports each edge under its own caller, no error for a recovered call, and advice that can be copied', async () => {
  const start = rig.freshTime()
  const during = { environment: 'shop', perSecond: 2, from: start, to: start + MINUTE }
  await rig.record(
    { ...during, service: 'storefront', dependency: 'checkout', failing: 10 },
    { ...during, service: 'billing', dependency: 'payments', failing: 9 },
    { ...during, service: 'checkout', dependency: 'payments', failing: 8, ending: 'recovered', statusCode: 200 },
  )
  await rig.evaluator().run(start + MINUTE, start + MINUTE)
  const [{ id }] = await incidentsIn('shop')
  const incident = await rig.service.get(`/api/v1/incidents/${id}`)
  const edge = { service: 'billing', dependency: 'payments' }
  const finding = { ...edge, title: 'No wait', summary: 'None.', advice: 'Set `delay: (n) => 2 * n`, not `<b>`.' }
  const report = render({ ...incident, findings: [finding] }, '')

  expect(report.match(/^\| (↳ )?\w+ → \w+/gm)).toEqual([
    '| storefront → checkout',
    '| ↳ checkout → payments',
    '| billing → payments',
  ])
  expect(report).toContain('| 2 | recovered |  |')
  expect(report).toContain('Set `delay: (n) => 2 * n`, not \\`&lt;b&gt;\\`.')
})

it('joins two incidents when an alert links them, and both IDs lead to it', async () => {
  const start = rig.freshTime()
  const failing = { environment: 'merge', failing: 10, perSecond: 2, to: start + 2 * MINUTE }
  await rig.record(
    { ...failing, service: 'web', dependency: 'orders', from: start },
    { ...failing, service: 'stock', dependency: 'db', from: start },
    { ...failing, service: 'orders', dependency: 'stock', from: start + MINUTE },
  )
  const evaluator = rig.evaluator()
  await evaluator.run(start + 30 * SECOND, start + 30 * SECOND)
  const before = await incidentsIn('merge')
  expect(before).toHaveLength(2)
  for (const { id } of before) await rig.request('POST', `incidents/${id}/notes`, { text: `On ${id}` })

  await evaluator.run(start + 90 * SECOND, start + 90 * SECOND)
  const [merged, ...others] = await incidentsIn('merge')
  expect(others).toEqual([])
  expect(merged.impact.origin.dependency).toBe('db')
  for (const { id } of before) {
    expect(await rig.service.get(`/api/v1/incidents/${id}`)).toMatchObject({ id: merged.id, notes: [{}, {}] })
  }
})

it('gives an outage its own times when its spans come minutes late, and names what failed beside it', async () => {
  const start = rig.freshTime()
  const [onset, mended] = [start + 5 * MINUTE, start + 5 * MINUTE + 40 * SECOND]
  for (const dependency of ['payments', 'smtp']) {
    const edge = { environment: 'late', service: `to-${dependency}`, dependency }
    await rig.record(
      { ...edge, from: start, to: onset },
      { ...edge, from: onset, to: mended, failing: 10 },
      { ...edge, from: mended, to: start + 20 * MINUTE },
    )
  }
  await rig.evaluator().run(mended + 3.5 * MINUTE, start + 20 * MINUTE)
  const incidents = await incidentsIn('late')
  const times = { startsAt: iso(onset), endsAt: iso(mended - 150), recovered: true }
  expect(incidents).toMatchObject([times, times])
  const report = await reportOf(incidents.find(({ dependencies }) => dependencies[0] === 'payments').id)
  expect(report).toMatch(/Recovered:.* after 40 s/)
  expect(report).toContain('Calls to smtp failed at about the same time')
})

it('lists an impact that has not been worked out as unknown, not as zero', async () => {
  const start = rig.freshTime()
  const failing = { environment: 'unknown', failing: 10, perSecond: 2, from: start, to: start + MINUTE }
  await rig.record(...['a', 'b', 'c', 'd'].map((dependency) => ({ ...failing, dependency })))
  await rig.evaluator().run(start + MINUTE, start + MINUTE)
  expect((await incidentsIn('unknown')).map(({ impact }) => impact.failed)).toEqual([120, 120, 120, null])
})
