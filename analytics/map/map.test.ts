import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { PROCESS_ATTR } from '@retrylens/sdk/attributes'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { startTestService, type TestService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'
import { amplificationAt } from './graph.ts'
import { mapSchema, type ServiceMap } from './schema.ts'

const folder = scratchDir()
let service: TestService
const mapOf = async (query = ''): Promise<ServiceMap> => mapSchema.parse(await service.get(`/api/v1/map?${query}`))
const targetsOf = ({ edges }: ServiceMap) => Object.fromEntries(edges.map((edge) => [edge.dependency, edge.target]))

beforeAll(async () => {
  const config = join(folder, 'retrylens.yaml')
  const teams = [{ name: 'money', services: ['pay*'], channels: [] }]
  writeFileSync(config, JSON.stringify({ teams, dependencies: [{ name: 'payments', hosts: ['psp-*.example.com'] }] }))
  service = await startTestService({ config, roles: ['api', 'collector'] })
  const time = Date.now() - 60_000
  const serves = (name, hosts) => ({
    service: name,
    attempt: undefined,
    resource: { [PROCESS_ATTR.servedHosts]: hosts },
  })
  await service.send([
    ...call(1, { time, service: 'storefront', dependency: 'checkout.prod.svc.cluster.local' }),
    ...call(2, { time, service: 'checkout', dependency: 'psp-eu.example.com' }),
    ...call(1, { time, service: 'payments', dependency: 'api.stripe.com' }),
    { time, service: 'checkout', dependency: '10.0.0.7:8080' },
    ...call(1, { time, durationMs: 80, service: 'storefront', dependency: 'find.example.com', correlationId: 'q' }),
    { time: time + 20, service: 'search', dependency: 'index', correlationId: 'q' },
    ...call(1, { time, service: 'search', dependency: 'index (outer retries)' }),
    serves('stock', '10.0.0.7:8080'),
    serves('search', 'find.example.com'),
    serves('storefront', 'shop.example.com,api.stripe.com'),
  ])
  await service.settle()
})
afterAll(async () => {
  await service.stop()
  rmSync(folder, { recursive: true })
})

test('finds who answers by configuration, name, reported host and request ID, and ignores a false Host', async () => {
  const map = await mapOf()
  expect(targetsOf(map)).toEqual({
    'checkout.prod.svc.cluster.local': 'checkout',
    'psp-eu.example.com': 'payments',
    '10.0.0.7:8080': 'stock',
    'find.example.com': 'search',
    'api.stripe.com': null,
    index: null,
    'index (outer retries)': null,
  })
  const outside = map.nodes.filter(({ kind }) => kind === 'dependency').map(({ name }) => name)
  expect([outside.sort(), map.nodes.length]).toEqual([['api.stripe.com', 'index'], 7])
})

test('has the figures of rates', async () => {
  const { edges, from, to } = await mapOf()
  const { rows } = await service.get(`/api/v1/rates?from=${from}&to=${to}&groupBy=environment,service,dependency`)
  expect(edges).toEqual(expect.arrayContaining(rows.map((row) => expect.objectContaining(row))))
  expect(edges).toHaveLength(rows.length)
})

test("multiplies along the whole chain, even for one team's part of it", async () => {
  const { nodes, edges } = await mapOf('team=money')
  expect(edges).toMatchObject([{ service: 'payments', amplification: 2, chainAmplification: 12, alerts: [] }])
  expect(nodes.map(({ team }) => team)).toEqual(['money', null])
})

test('a loop around a client multiplies what the client sends', async () => {
  expect((await mapOf('dependency=index')).edges).toMatchObject([{ amplification: 1, chainAmplification: 4 }])
})

test('a chain passes each service of a circle once', () => {
  const at = amplificationAt([
    { fromNode: 'a', toNode: 'b', amplification: 2 },
    { fromNode: 'b', toNode: 'a', amplification: 3 },
    { fromNode: 'b', toNode: 'c', amplification: 5 },
  ])
  expect([at('c'), at('b')]).toEqual([10, 2])
})
