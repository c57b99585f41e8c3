import { describe, expect, test } from 'vitest'
import { nestCalls } from './nesting.ts'
import { Targets } from './targets.ts'

const edge = (service, dependency, environment = 'prod') => ({ environment, service, dependency })
const served = (service, ...hosts) => ({ environment: 'prod', service, hosts })
const FLEET = [edge('checkout', 'db'), edge('api', 'db'), edge('billing', 'db', 'staging')]

function targetOf(dependency, { edges = [], ...sources }: Partial<ConstructorParameters<typeof Targets>[0]> = {}) {
  const asked = edge('storefront', dependency)
  return new Targets({ edges: [asked, ...FLEET, ...edges], ...sources }).of(asked)
}

describe('matching a dependency to a service', () => {
  test.each([
    'checkout',
    'Checkout:8080',
    'checkout.prod',
    'checkout.shop.svc',
    'checkout.prod.svc.cluster.local',
    'checkout.prod.svc.cluster.local.:8443',
    'checkout-0.checkout.prod.svc.cluster.local',
    'checkout.service.consul',
    'v2.checkout.service.dc1.consul',
    'checkout.internal',
  ])('%s names it', (host) => expect(targetOf(host)).toBe('checkout'))

  test.each([
    'checkout.stripe.com',
    'api.github.com',
    'checkout.com',
    'redis.checkout.svc.cluster.local',
    'billing.internal',
    'storefront',
    '',
    'Amazon S3',
  ])('"%s" names none', (host) => expect(targetOf(host)).toBeNull())

  test('the configuration comes first, a whole name before a pattern, and a tie is no match', () => {
    const dependencies = [
      { name: 'orders', hosts: ['checkout.*.svc.cluster.local', 'LB.internal:8443', 'both.*'] },
      { name: 'cart', hosts: ['checkout.eu.svc.cluster.local', 'secure.example.com:443', '*.twice'] },
    ]
    const of = (host) => targetOf(host, { dependencies })
    expect(of('checkout.us.svc.cluster.local:8080')).toBe('orders')
    expect(of('checkout.eu.svc.cluster.local')).toBe('cart')
    expect([of('lb.internal:8443'), of('lb.internal:9000')]).toEqual(['orders', null])
    expect(of('secure.example.com')).toBe('cart')
    expect(of('both.twice')).toBeNull()
  })

  test('a reported host counts if it is private or bears the name, and one service alone reports it', () => {
    const hosts = ['127.0.0.1:4001', 'lb-7.internal', 'checkout.example.com']
    for (const host of hosts) {
      expect(targetOf(host, { served: [served('checkout', ...hosts)] })).toBe('checkout')
      expect(targetOf(host, { served: [served('checkout', host), served('api', host)] })).toBeNull()
    }
    expect(targetOf('127.0.0.1:4002', { served: [served('checkout', ...hosts)] })).toBeNull()
  })

  test("another namespace's service of the same name is not ours", () => {
    const sources = { served: [served('api', 'api.shop.svc.cluster.local')] }
    expect([targetOf('api.shop.svc', sources), targetOf('api.bank.svc', sources)]).toEqual(['api', null])
  })

  test("a stranger's Host header takes no name", () => {
    const lies = ['checkout.prod.svc.cluster.local', 'api.github.com', 'hooks.slack.com']
    const sources = { served: [served('api', ...lies)] }
    expect(lies.map((host) => targetOf(host, sources))).toEqual(['checkout', null, null])
    // The public service stands in front of the caller, so it is not what the caller calls.
    const edges = [edge('gateway', 'storefront.internal')]
    expect(targetOf('ledger.internal', { edges, served: [served('gateway', 'ledger.internal')] })).toBeNull()
  })
})

describe('nesting calls across services', () => {
  const call = (service, dependency, id, ...attempts) => ({
    ...edge(service, dependency),
    requestIds: [id],
    hasParent: false,
    attempts: attempts.map(([start, end]) => ({ start, end })),
  })
  const parentsOf = (calls, reported: ReturnType<typeof served>[] = []) => {
    const parents = nestCalls(
      calls,
      (one: ReturnType<typeof call>) => one,
      new Targets({ edges: calls, served: reported }),
    )
    return calls.map((one) => calls.indexOf(parents.get(one)))
  }

  test('needs the ID, the match and the time', () => {
    const calls = [
      call('storefront', 'checkout.internal', 'a', [0, 100], [200, 300]),
      call('checkout', 'payments', 'a', [5, 40], [50, 95]),
      call('checkout', 'payments', 'a', [205, 900]),
      call('payments', 'db', 'a', [51, 60]),
      call('checkout', 'payments', 'b', [5, 40]),
      call('mailer', 'smtp', 'a', [5, 40]),
      call('checkout', 'payments', 'a', [60_000, 60_010]),
      { ...call('checkout', 'payments', 'a', [5, 40]), hasParent: true },
    ]
    expect(parentsOf(calls)).toEqual([-1, 0, 0, 1, -1, -1, -1, -1])
  })

  test('bears clocks that disagree, and services that call each other', () => {
    expect(parentsOf([call('a', 'b', 'x', [1000, 1100]), call('b', 'db', 'x', [700, 790])])).toEqual([-1, 0])
    expect(parentsOf([call('b', 'a', 'x', [10, 90]), call('a', 'b', 'x', [0, 100])])).toEqual([1, -1])
  })

  test('believes a doubtful host only for a call that lies wholly inside', () => {
    const calls = [call('storefront', 'shop.example.com', 'x', [0, 100]), call('checkout', 'stripe.com', 'x', [10, 90])]
    expect(parentsOf(calls, [served('checkout', 'shop.example.com')])).toEqual([-1, 0])
    expect(parentsOf(calls, [served('storefront', 'stripe.com')])).toEqual([-1, -1])
  })
})
