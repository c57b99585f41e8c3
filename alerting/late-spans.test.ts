import { expect, it } from 'vitest'
import { otlpRequest } from '../test/spans.ts'
import { statusTable, storedStatus } from './health.ts'
import { SOON } from './notifications/test/receiver.ts'
import {
  actionsAt,
  configFor,
  drained,
  hook,
  labelsAt,
  outage,
  pager,
  receiver,
  rig,
  slack,
  typesAt,
  useChannels,
} from './notifications/test/scene.ts'
import { MINUTE, SECOND } from './test/rig.ts'

useChannels()

const incidentsOf = async (filter = '') => [...new Set((await rig.alerts(filter)).map(({ incidentId }) => incidentId))]

/** Evaluates and catches up as the service does, from a time on. */
function running(now: number, config = configFor(slack(), pager(), hook('ops'))) {
  const evaluator = rig.evaluator(config)
  return async (seconds: number, arrive = async (_: number) => {}) => {
    for (const end = now + seconds * SECOND; now < end; now += 10 * SECOND) {
      await arrive(now)
      await evaluator.run(now, now)
      await evaluator.catchUp(now)
    }
    await drained()
  }
}

it.each([3.5, 7, 60])('announces an outage whose spans come %d minutes late once, as past', async (minutes) => {
  const start = rig.freshTime()
  rig.freshTime()
  const now = start + (1 + minutes) * MINUTE
  const pass = running(now)
  await pass(10)
  await rig.record(
    { from: start, to: start + 40 * SECOND, failing: 10 },
    { from: start + 40 * SECOND, to: Math.min(now, start + 10 * MINUTE), perSecond: 1 },
  )
  await pass(20)
  // A second instance sends its share later still.
  await rig.record({ from: start, to: start + 40 * SECOND, failing: 10 })
  await pass(30)

  expect(await rig.alerts('')).toMatchObject([
    { state: 'resolved', past: true, resolution: 'recovered', leadingError: 'HTTP 503: Service Unavailable' },
  ])
  expect([labelsAt('/slack'), typesAt('/ops'), actionsAt('/pager')]).toEqual([['Already over'], ['alert.resolved'], []])
  expect(receiver.accepted('/ops')[0]?.json.data.past).toBe(true)
  const incident = await rig.service.get(`/api/v1/incidents/${(await incidentsOf())[0]}`)
  expect(Date.parse(incident.endsAt) - Date.parse(incident.startsAt)).toBeLessThanOrEqual(40 * SECOND)
  const report = await (await fetch(`${rig.service.url}/api/v1/incidents/${incident.id}/report.md`)).text()
  expect(report).toMatch(/Found after it had ended[\s\S]*would have fired[\s\S]*would have resolved/)
  expect(report).not.toMatch(/First alert|Alert \S+ fired/)
})

it("adds a caller's late spans to the incident that was paged for, and says nothing more", async () => {
  const start = rig.freshTime()
  const { firing, over } = await outage({}, start)
  const evaluator = rig.evaluator(configFor(slack(), pager()))
  await evaluator.run(firing, firing)
  await drained()
  await evaluator.run(over, over)
  await drained()
  await rig.stopEvaluators()

  const pass = running(start + 30 * MINUTE, configFor(slack(), pager()))
  await outage({ service: 'late' }, start)
  await pass(20)
  expect([(await rig.alerts('')).length, (await incidentsOf()).length]).toEqual([2, 1])
  const paged = (await rig.alerts('')).find(({ past }) => !past)
  expect(await rig.service.get(`/api/v1/incidents/${paged.incidentId}`)).toMatchObject({
    past: false,
    alertedAt: paged.firedAt,
  })
  expect([labelsAt('/slack'), actionsAt('/pager')]).toEqual([
    ['Firing (critical)', 'Resolved'],
    ['trigger critical', 'resolve'],
  ])
})

it('sends one message for a backfill of many outages, and lists them all', async () => {
  const start = rig.freshTime()
  rig.freshTime()
  const pass = running(start + 100 * MINUTE)
  await rig.record(
    ...Array.from({ length: 8 }, (_, at) => {
      const [from, dependency] = [start + at * 10 * MINUTE, `backend-${at % 3}`]
      return [
        { dependency, from, to: from + 20 * SECOND, failing: 10 },
        { dependency, from: from + 20 * SECOND, to: from + 4 * MINUTE, perSecond: 1 },
      ]
    }).flat(),
  )
  await pass(30)
  expect(await incidentsOf()).toHaveLength(8)
  expect(receiver.accepted('/slack').map(({ json }) => json.text.split('\n')[0])).toEqual(['Already over: 8 incidents'])
  expect([receiver.accepted('/ops').map(({ json }) => json.data.pastIncidentCount), actionsAt('/pager')]).toEqual([
    [8],
    [],
  ])
})

it('pages for an outage that goes on while all its spans come 7 minutes late, and ends it', async () => {
  const start = rig.freshTime()
  const pass = running(
    start + 7 * MINUTE + 10 * SECOND,
    configFor(pager()).replace('error_rate', 'error_rate, hold: 10s'),
  )
  const arriving = (failing: number) => (now: number) =>
    rig.record({ from: now - 7 * MINUTE - 10 * SECOND, to: now - 7 * MINUTE, failing })
  await pass(80, arriving(10))
  expect(actionsAt('/pager')).toEqual(['trigger critical'])
  await pass(80, arriving(0))
  expect(actionsAt('/pager')).toEqual(['trigger critical', 'resolve'])
  expect(await rig.alerts('')).toMatchObject([{ resolution: 'recovered', past: false }])
})

it('finds an outage that came and went while no process evaluated', async () => {
  const start = rig.freshTime()
  const db = rig.service.store.reads
  await outage({}, start)
  await rig.evaluator().evaluate(start - MINUTE)
  await rig.stopEvaluators()
  await rig.empty('dirty_buckets')
  await statusTable.save(db, [{ ...(await storedStatus(db)), lastSuccessAt: start - MINUTE }])
  await running(start + 40 * MINUTE)(10)
  expect([labelsAt('/slack'), actionsAt('/pager')]).toEqual([['Already over'], []])
})

it.each([-7, 20])('pages for an outage of a sender whose clock is off by %d minutes, and names it', async (minutes) => {
  const service = `skewed${minutes}`
  const stamped = Date.now() + minutes * MINUTE
  const failure = { service, outcome: 'gave_up', stopReason: 'max_attempts', errorClass: 'transient', message: 'down' }
  const spans = Array.from({ length: 100 }, (_, at) => ({
    ...failure,
    time: stamped - at * 200,
    resource: { 'host.name': 'box-7' },
  }))
  const headers = { 'content-type': 'application/json', 'x-retrylens-sent-at': String(stamped) }
  await fetch(`${rig.service.url}/v1/traces`, { method: 'POST', headers, body: JSON.stringify(otlpRequest(spans)) })
  await rig.service.settle()
  const evaluator = rig.evaluator(configFor(slack()).replace('error_rate', `error_rate, service: ${service}`))
  const told = async () => {
    await evaluator.evaluate()
    await evaluator.catchUp()
    return receiver.accepted('/slack').map(({ json }) => json.text)
  }
  const note = new RegExp(
    `^Firing \\(critical\\).*Leading error: down\nThe clock of box-7 is ${Math.abs(minutes)} min`,
    's',
  )
  await expect.poll(told, SOON).toEqual([expect.stringMatching(note)])
  await told()
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing' }])
})

it('does not page when the time comes that an old outage was stamped with, but does for a real one then', async () => {
  const stamped = Date.now() + 40 * MINUTE
  const failing = (service: string) => ({ service, from: stamped, to: stamped + MINUTE, failing: 10 })
  await rig.record(failing('echo'), failing('echo-and-real'))
  const evaluator = rig.evaluator('rules: [{ name: down, signal: error_rate }]')
  await evaluator.run(stamped - MINUTE, stamped - MINUTE)
  await rig.record(failing('echo-and-real'))
  await evaluator.run(stamped + 30 * SECOND, stamped + MINUTE)
  expect(await rig.alerts(`state=firing&to=${Math.round(stamped + 2 * MINUTE)}`)).toMatchObject([
    { service: 'echo-and-real' },
  ])
})
