import { Webhook } from 'standardwebhooks'
import { expect, it } from 'vitest'
import { MINUTE, SECOND } from '../test/rig.ts'
import { SECRET, SOON } from './test/receiver.ts'
import {
  actionsAt,
  channels,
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
} from './test/scene.ts'

useChannels()

it('signs a webhook as Standard Webhooks asks, and does not send it again after a restart', async () => {
  const { firing, over } = await outage()
  await rig.evaluator(configFor(hook('ops'))).run(firing, firing)
  await drained()
  await rig.stopEvaluators()
  const restarted = rig.evaluator(configFor(hook('ops')))
  await restarted.run(firing + 10 * SECOND, firing + 10 * SECOND)
  const [alert] = await rig.alerts('state=firing')
  await restarted.run(over, over)
  await drained()

  const url = `https://retrylens.example/incidents/${alert?.incidentId}`
  expect(receiver.tried('/ops').map(({ body, headers }) => new Webhook(SECRET).verify(body, headers))).toMatchObject([
    {
      type: 'alert.firing',
      data: { id: alert?.id, state: 'firing', url, leadingError: 'HTTP 503: Service Unavailable' },
    },
    { type: 'alert.resolved', data: { id: alert?.id, state: 'resolved' } },
  ])
  const { events } = await rig.service.get(`/api/v1/incidents/${alert?.incidentId}`)
  expect(events.map(({ text }) => text)).toContain('Notified ops: 1 alert firing')
})

it('loses nothing for a channel that is down, keeps order and IDs, and holds up no other', async () => {
  Object.assign(receiver.statuses, { '/down': 503, '/mute': 0 })
  const config = configFor(hook('mute'), hook('down'), hook('up'))
  const { firing, over } = await outage()
  await rig.evaluator(config).run(firing, over, over - firing)
  await expect.poll(() => typesAt('/up'), SOON).toEqual(['alert.firing', 'alert.resolved'])
  await expect
    .poll(async () => (await channels())[1], SOON)
    .toMatchObject({ pending: 2, lastError: 'Answered HTTP 503' })
  await expect.poll(() => receiver.tried('/down').length, SOON).toBeGreaterThan(1)

  await rig.stopEvaluators()
  Object.assign(receiver.statuses, { '/down': 200, '/mute': 200 })
  await rig.evaluator(config).run(over + 10 * MINUTE, over + 10 * MINUTE)
  await drained()
  for (const path of ['/down', '/mute']) {
    expect(typesAt(path)).toEqual(['alert.firing', 'alert.resolved'])
    expect(new Set(receiver.tried(path).map(({ headers }) => headers['webhook-id'])).size).toBe(2)
  }
  expect((await channels())[1]).toMatchObject({ lastError: null, lastDeliveredAt: expect.any(String) })
})

it('waits as long as a 429 asks, and gets past a message that is refused', async () => {
  Object.assign(receiver.statuses, { '/slack': 429, '/pager': 400 })
  const { firing, over } = await outage()
  const evaluator = rig.evaluator(configFor(slack(), pager()))
  await evaluator.run(firing, firing)
  await expect.poll(() => receiver.tried('/slack').length && receiver.tried('/pager').length, SOON).toBeTruthy()
  Object.assign(receiver.statuses, { '/slack': 200, '/pager': 200 })
  await evaluator.run(over, over)
  await drained()
  const [first, second] = receiver.tried('/slack')
  expect(Number(second?.at) - Number(first?.at)).toBeGreaterThanOrEqual(1990)
  expect(receiver.tried('/pager').map(({ json }) => json.event_action)).toEqual(['trigger', 'resolve'])
  expect(await evaluator.registry.metrics()).toContain(
    'retrylens_notifications_total{channel="pager",result="failed"} 1',
  )
})

it('makes a few Slack messages and one page of an outage across 50 services', async () => {
  const start = rig.freshTime()
  const stretches = Array.from({ length: 50 }, (_, at) => {
    const call = { service: `service-${at}`, perSecond: 1, errorMessage: '<!channel> & <script> @here' }
    return [
      { ...call, from: start + at * 2 * SECOND, to: start + 3 * MINUTE, failing: 10 },
      { ...call, from: start + 3 * MINUTE, to: start + 9 * MINUTE, perSecond: 0.2 },
    ]
  })
  await rig.record(...stretches.flat())
  await rig.evaluator(configFor(slack(), pager())).run(start + 20 * SECOND, start + 9 * MINUTE)
  await drained()

  expect(await rig.alerts('state=resolved')).toHaveLength(50)
  const messages = receiver.accepted('/slack')
  expect(messages.map(({ json }) => json.text.split(/[ :]/)[0])).toEqual(['Firing', 'Update', 'Update', 'Resolved'])
  expect(messages[0]?.json.text).toMatch(
    /Since \d{4}-.* UTC\nLeading error: HTTP 503: &lt;!channel&gt; &amp; &lt;script&gt;/,
  )
  expect(messages[3]?.json.text).toContain('Failing calls to payments, affecting 50 services')
  for (const { body } of messages)
    expect(body.match(/<[^>]*>/g)).toEqual([expect.stringMatching(/^<https:.*\/incidents\/\w+\|/)])

  const [trigger, resolve, ...more] = receiver.accepted('/pager').map(({ json }) => json)
  expect(trigger).toMatchObject({ routing_key: 'key-0123', event_action: 'trigger', payload: { severity: 'critical' } })
  expect([resolve, more]).toEqual([
    { routing_key: 'key-0123', event_action: 'resolve', dedup_key: trigger.dedup_key },
    [],
  ])
})

it('pages for a critical alert that follows a warning, and routes by rule and severity', async () => {
  const { firing } = await outage()
  const config = `
    channels: [${pager()}, ${slack().replace(' }', ', minSeverity: critical }')}, ${hook('other')}]
    rules:
      - { name: early, signal: error_rate, severity: warning, channels: [pager, slack] }
      - { name: late, signal: error_rate, for: 40s, channels: [pager, slack] }`
  await rig.evaluator(config).run(firing, firing + 30 * SECOND)
  await drained()
  const events = receiver.accepted('/pager').map(({ json }) => json)
  expect(events.map(({ payload }) => payload.severity)).toEqual(['warning', 'critical'])
  expect(events[0].dedup_key).not.toBe(events[1].dedup_key)
  expect([receiver.tried('/slack').length, receiver.tried('/other').length]).toEqual([1, 0])
})

it('does not page for a warning that outlasts the critical alert', async () => {
  const { firing, over } = await outage({ quotaAvailable: 100, quotaCapacity: 500 })
  const evaluator = rig.evaluator(`channels: [${pager()}]`)
  await evaluator.run(firing, over, over - firing)
  await evaluator.run(over + SECOND, over + SECOND)
  await drained()
  expect(await rig.alerts('state=firing')).toMatchObject([{ signal: 'quota_low' }])
  expect(receiver.accepted('/pager').map(({ json }) => json.event_action)).toEqual(['trigger', 'resolve'])
})

it('holds back a silenced alert, and announces it if it outlasts the silence', async () => {
  const draft = { matchers: { dependency: 'payments' }, comment: 'Planned work', duration: '1h' }
  const { status, body: silence } = await rig.request('POST', 'silences', draft)
  expect([status, (await rig.service.get('/api/v1/silences')).silences]).toEqual([201, [silence]])
  const start = Date.now() - MINUTE
  await rig.record({ from: start, to: start + MINUTE, failing: 10, perSecond: 2 })
  const evaluator = rig.evaluator(configFor(hook('ops')))
  await evaluator.evaluate()
  await drained()
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing', silencedBy: [silence.id] }])
  expect(receiver.tried('/ops')).toEqual([])

  expect((await rig.request('DELETE', `silences/${silence.id}`)).body.state).toBe('expired')
  await evaluator.evaluate()
  await expect.poll(() => typesAt('/ops'), SOON).toEqual(['alert.firing'])
})

it('sends a test notification, follows no redirect, and reveals no URL or secret', async () => {
  receiver.statuses['/moved'] = 307
  const withPassword = hook('ops').replace('http://', 'http://me:pass%20word@')
  rig.evaluator(configFor(withPassword, hook('moved'), slack(), pager()))
  const names = ['ops', 'moved', 'slack', 'pager']
  const results = await Promise.all(
    names.map(async (name) => (await rig.request('POST', `channels/${name}/test`)).body),
  )
  expect(results.map(({ error }) => error)).toEqual([null, 'Answered HTTP 307', null, null])
  expect(receiver.tried('/elsewhere')).toEqual([])
  expect(receiver.accepted('/ops')).toMatchObject([
    { json: { data: { test: true } }, headers: { authorization: `Basic ${btoa('me:pass word')}` } },
  ])
  expect((await rig.request('POST', 'channels/none/test')).status).toBe(404)
  expect(JSON.stringify([results, await rig.service.get('/api/v1/rules')])).not.toMatch(/127\.0|whsec|key-0123|pass/)
})

it('pages when a firing rule is raised to critical, and ends the page when it is lowered', async () => {
  const { firing } = await outage()
  const am = `{ name: am, type: alertmanager, url: '${receiver.url}' }`
  for (const [at, severity] of ['warning', 'critical', 'warning', 'critical'].entries()) {
    const config = configFor(slack(), pager(), hook('ops'), am).replace(
      'error_rate',
      `error_rate, severity: ${severity}`,
    )
    await rig.evaluator(config).evaluate(firing + at * SECOND)
    await drained()
    await rig.stopEvaluators()
  }
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing', severity: 'critical' }])
  expect(labelsAt('/slack')).toEqual(['Firing (warning)', 'Update (critical)'])
  expect(actionsAt('/pager')).toEqual(['trigger warning', 'resolve', 'trigger critical', 'resolve', 'trigger critical'])
  expect(receiver.accepted('/ops').map(({ json }) => json.data.severity)).toEqual([
    'warning',
    'critical',
    'warning',
    'critical',
  ])
  const told = receiver.accepted('/api/v2/alerts').map(({ json: [{ labels, endsAt }] }) => {
    return `${labels.severity} ${Date.parse(endsAt) > Date.now() ? 'fires' : 'ends'}`
  })
  expect(told.slice(0, 3)).toEqual(['warning fires', 'warning ends', 'critical fires'])
})

it('says that a removed rule is no longer watched, and not that it resolved', async () => {
  const { firing } = await outage()
  await rig.evaluator(configFor(slack())).evaluate(firing)
  await drained()
  await rig.stopEvaluators()
  await rig.evaluator(`channels: [${slack()}]\nrules: []`).evaluate(firing + SECOND)
  await drained()
  expect(labelsAt('/slack')).toEqual(['Firing (critical)', 'No longer watched'])
})

it.each([
  ['tells them afresh if the alert outlasts it', false],
  ['never sends them if the alert ends first', true],
])('holds queued notifications for a silence, and %s', async (_, recovers) => {
  Object.assign(receiver.statuses, { '/slack': 503, '/ops': 503, '/pager': 503 })
  const { firing, over } = await outage()
  const evaluator = rig.evaluator(configFor(slack(), hook('ops'), pager()))
  await evaluator.evaluate(firing)
  await expect.poll(async () => (await channels()).every(({ lastError }) => lastError), SOON).toBe(true)
  const draft = { matchers: { service: 'sh*' }, comment: 'Known', duration: '1h' }
  const { body: silence } = await rig.request('POST', 'silences', draft)
  await drained()
  Object.assign(receiver.statuses, { '/slack': 200, '/ops': 200, '/pager': 200 })
  await evaluator.evaluate(recovers ? over : firing + SECOND)
  await drained()
  expect([labelsAt('/slack'), typesAt('/ops')]).toEqual([[], []])

  await rig.request('DELETE', `silences/${silence.id}`)
  await evaluator.evaluate((recovers ? over : firing) + 2 * SECOND)
  await drained()
  expect([labelsAt('/slack'), typesAt('/ops'), actionsAt('/pager')]).toEqual(
    // A trigger that was answered with an error may have arrived all the same.
    recovers ? [[], [], ['resolve']] : [['Firing (critical)'], ['alert.firing'], ['trigger critical']],
  )
})

it('does not page once the pager is back, if the outage ended meanwhile', async () => {
  receiver.statuses['/pager'] = 503
  const { firing, over } = await outage()
  await rig.evaluator(configFor(pager())).evaluate(firing)
  await expect.poll(() => receiver.tried('/pager').length, SOON).toBeGreaterThan(0)
  await rig.stopEvaluators()
  receiver.statuses['/pager'] = 200
  await rig.evaluator(configFor(pager())).evaluate(over)
  await drained()
  expect(actionsAt('/pager')).toEqual(['resolve'])
})

it('counts a message that was given up, after later ones have arrived', async () => {
  receiver.statuses['/slack'] = 400
  const { firing, over } = await outage()
  const evaluator = rig.evaluator(configFor(slack()))
  await evaluator.evaluate(firing)
  await drained()
  receiver.statuses['/slack'] = 200
  await evaluator.evaluate(over)
  await drained()
  expect(await channels()).toMatchObject([{ dropped: 1, lastError: null }])
})
