import { expect, it } from 'vitest'
import { MINUTE, SECOND } from '../test/rig.ts'
import {
  actionsAt,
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

const textsAt = (path: string): string[] => receiver.accepted(path).map(({ json }) => json.text)

it('tells each of 20 teams once of its own part of an outage across 300 services', async () => {
  const start = rig.freshTime()
  const teams = Array.from({ length: 20 }, (_, at) => `t${at}`)
  const services = teams.flatMap((team) => Array.from({ length: 15 }, (_, at) => `${team}-s${at}`))
  await rig.record(
    ...services.flatMap((service) => {
      const calls = { service, dependency: 'ledger-lb.internal:8443' }
      return [
        { ...calls, from: start, to: start + 30 * SECOND, failing: 10, perSecond: 1 },
        { ...calls, from: start + 30 * SECOND, to: start + 5 * MINUTE, perSecond: 0.2 },
      ]
    }),
  )
  const owners = [...teams, 'books', 'bystander']
  const config = `
    channels: [${owners.flatMap((team) => [slack(`${team}-chat`), pager(`${team}-pager`)])}, ${slack('all')}, ${hook('t0-hook')}, ${hook('books-hook')}]
    dependencies: [{ name: books-ledger, hosts: ['ledger-*.internal:8443'] }]
    teams: [${owners.map((team) => `{ name: ${team}, services: ['${team}-*'], channels: [${team}-chat, ${team}-pager${['t0', 'books'].includes(team) ? `, ${team}-hook` : ''}] }`)}]`
  const evaluator = rig.evaluator(config)
  await evaluator.run(start + 30 * SECOND, start + 30 * SECOND)
  await drained()
  await evaluator.run(start + 100 * SECOND, start + 5 * MINUTE, 100 * SECOND)
  await drained()

  const alerts = await rig.alerts('limit=5000')
  expect([alerts.length, new Set(alerts.map(({ incidentId }) => incidentId)).size]).toEqual([600, 1])
  for (const team of [...teams, 'books']) {
    expect([labelsAt(`/${team}-chat`), actionsAt(`/${team}-pager`)], team).toEqual([
      ['Firing (critical)', 'Resolved'],
      ['trigger critical', 'resolve'],
    ])
    expect(textsAt(`/${team}-chat`)[0]).toContain('Likely origin: books-ledger (team books)')
  }
  for (const team of teams) {
    const bodies = [`/${team}-chat`, `/${team}-pager`].flatMap(receiver.accepted).map(({ body }) => body)
    expect(new Set(bodies.join().match(/\bt\d+(?=-s\d)/g))).toEqual(new Set([team]))
    expect(textsAt(`/${team}-chat`)[0]).toContain('affecting 15 services')
  }
  expect(typesAt('/t0-hook')).toHaveLength(60)
  expect(receiver.accepted('/t0-hook').filter(({ json }) => json.data.team !== 't0')).toEqual([])
  expect(typesAt('/books-hook')).toEqual(['alert.firing', 'alert.resolved'])
  for (const path of ['/all', '/books-chat']) {
    expect(textsAt(path)).toEqual(Array(2).fill(expect.stringContaining('affecting 300 services')))
  }
  expect([...receiver.tried('/bystander-chat'), ...receiver.tried('/bystander-pager')]).toEqual([])
}, 120_000)

it('names the end of a chain as the origin, and tells its owner and not that of a bystander', async () => {
  const start = rig.freshTime()
  await outage({ service: 'storefront', dependency: 'checkout.prod.svc.cluster.local' }, start)
  const { firing } = await outage({ service: 'checkout', dependency: 'payments' }, start)
  const names = ['storefront', 'checkout', 'payments', 'search']
  await rig
    .evaluator(`
    channels: [${names.map((name) => slack(name))}]
    teams: [${names.map((name) => `{ name: ${name}, services: [${name}], channels: [${name}] }`)}]`)
    .run(firing, firing)
  await drained()
  expect(names.map((name) => textsAt(`/${name}`).length)).toEqual([1, 1, 1, 0])
  for (const name of names.slice(0, 3))
    expect(textsAt(`/${name}`)[0]).toContain('Likely origin: payments (team payments)')
  expect(textsAt('/storefront')[0]).not.toContain('checkout → payments')
  expect(textsAt('/payments')[0]).not.toContain('storefront')
})

it('sends the alerts of a rule that names channels to those alone', async () => {
  const { firing } = await outage()
  await rig
    .evaluator(`
    channels: [${hook('own')}, ${hook('other')}, ${hook('all')}]
    teams: [{ name: a, services: [shop], channels: [own] }, { name: b, services: [x], channels: [other] }]
    rules: [{ name: errors, signal: error_rate, channels: [other] }]`)
    .run(firing, firing)
  await drained()
  expect(['/own', '/other', '/all'].map(typesAt)).toEqual([[], ['alert.firing'], []])
})
