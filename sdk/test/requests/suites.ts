import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { figuresOf } from '../sink.ts'
import queueScenes from './queues.mjs'
import ways from './retrying.mjs'
import lookalikes from './separate.mjs'
import { FIFTY_AT_ONCE, ONE_AT_A_TIME, type Played, play, recovering, type Scene } from './stage.ts'

export const programOf = (name: string) => new URL(`${name}.mjs`, import.meta.url)
export const scenesOf = (names: string[], paces: Omit<Scene, 'name'>[]) =>
  names
    .flatMap((name) => paces.map((pace) => ({ name, times: 1, ...pace })))
    .map((scene, index) => ({ ...scene, index }))

/** Plays the scenes once, before the tests of the enclosing `describe`. */
export function playing(node: string, program: URL, scenes: Scene[]) {
  const played = {} as Played
  beforeAll(async () => void Object.assign(played, await play(node, program, scenes)), 180_000)
  return played
}

export function describeRetrying(node: string, paces = [FIFTY_AT_ONCE, ONE_AT_A_TIME], bundle?: URL) {
  describe(`ways to retry${bundle ? ', in a minified bundle' : ''}`, () => {
    const scenes = scenesOf(Object.keys(ways), paces)
    const played = playing(node, bundle ?? programOf('retrying'), scenes)

    test.each(scenes)('$name, $times calls', ({ name, times, index }) => {
      const { error, log, figures } = played.results[index]
      expect(error).toBeNull()
      expect(log).toHaveLength(3 * times)
      // Its adapter names the service instead of the host, so all paces share a series.
      if (name === 'the AWS SDK' && !bundle) {
        const calls = paces.reduce((sum, pace) => sum + pace.times, 0)
        expect(played.sink.figures({ dependency: 'DynamoDB' })).toMatchObject(recovering(calls))
      } else expect(figures).toMatchObject(recovering(times))
    })

    test('nothing else is counted, and each call is one sequence', () => {
      const { results, other, sink, warnings } = played
      expect(sink.figures().attempts).toBe([...results, other].reduce((sum, { log }) => sum + log.length, 0))
      const shapes = sink
        .sequences()
        .filter(([{ dependency }]) => dependency !== other.host)
        .map((spans) => spans.map((span) => `${span.attempt} ${span.outcome}`).join())
      expect(new Set(shapes)).toEqual(new Set(['1 retry,2 retry,3 success']))
      expect(warnings).toEqual([])
    })

    test.each([
      ['a loop over fetch', true],
      ['a loop over openai with its retries off', true],
      ['openai', undefined],
    ])('for %s, inferred is %s', (name, inferred) => {
      const { attempts } = played.results[scenes.findIndex((scene) => scene.name === name)]
      expect(new Set(attempts.map((attempt) => attempt.inferred))).toEqual(new Set([inferred]))
    })
  })
}

export function describeSeparateCalls(node: string, paces: Omit<Scene, 'name'>[]) {
  describe('no retry is invented', () => {
    const scenes = scenesOf(Object.keys(lookalikes), paces)
    const played = playing(node, programOf('separate'), scenes)

    test.each(scenes)('$name, $times at once', ({ index }) => {
      const { error, log, figures } = played.results[index]
      expect(error).toBeNull()
      const failed = log.filter((answer) => answer === '503').length
      expect(failed).toBeGreaterThan(1)
      expect(figures).toMatchObject({ attempts: log.length, retries: 0, failed })
    })
  })
}

type Result = Played['results'][number]
const outerOf = (played: Played, { host }: Result) => played.sink.figures({ dependency: `${host} (outer retries)` })
const timeouts = ({ attempts }: Result) => figuresOf(attempts.filter(({ errorClass }) => errorClass === 'timeout'))
const gaveUp = (calls: number) => ({ attempts: 3 * calls, calls, failed: calls })

const LAYERS: Record<string, (result: Result, calls: number, played: Played) => void> = {
  'calls in turn, each of which gives up': ({ figures }, calls) => expect(figures).toMatchObject(gaveUp(3 * calls)),
  'calls in turn, each by a loop of callbacks': ({ figures }, calls) =>
    expect(figures).toMatchObject(gaveUp(3 * calls)),
  'calls in turn, each tried twice': ({ figures }, calls) =>
    expect(figures).toMatchObject({ attempts: 6 * calls, calls: 3 * calls, failed: 3 * calls }),
  'a worker that retries after the pause that it takes between calls': ({ figures }, calls) =>
    expect(figures).toMatchObject({ attempts: 7 * calls, calls: 5 * calls, recovered: calls }),
  'a worker that posts other bodies without a pause': ({ figures }, calls) =>
    expect(figures).toMatchObject({ calls: 8 * calls, retries: 2 * calls, recovered: calls }),
  'a shared helper': ({ figures, attempts }, calls) => {
    expect(figures).toMatchObject(recovering(calls))
    const names = { operation: 'GET /things/{id}', library: 'p-retry', inferred: undefined, idempotent: true }
    expect(attempts).toMatchObject(Array(3 * calls).fill(names))
  },
  'work that calls two hosts': ({ figures }, calls, { sink, other }) => {
    expect(figures).toMatchObject(recovering(calls))
    expect(sink.figures({ dependency: other.host })).toMatchObject({ calls: other.log.length, retries: 0, failed: 0 })
  },
  'work that fans out': ({ figures }, calls) => expect(figures).toMatchObject({ attempts: 6 * calls, failed: 0 }),
  'observe around a loop': ({ figures, attempts, host }, calls, { sink }) => {
    expect(figures).toMatchObject(recovering(calls))
    const outer = sink.attempts({ dependency: host.split(':')[1] })
    expect(outer).toMatchObject(Array(calls).fill({ attempt: 1, outcome: 'success' }))
    const parents = new Set(attempts.map((attempt) => attempt.parentSequenceId))
    expect(parents).toEqual(new Set(outer.map((attempt) => attempt.sequenceId)))
  },
  'retry without a dependency': ({ attempts }, calls) =>
    expect(figuresOf(attempts.filter(({ operation }) => operation === 'load'))).toMatchObject(recovering(calls)),
  'p-retry around a retrying got': (result, calls, played) => {
    expect(result.figures).toMatchObject({ attempts: result.log.length, calls: 3 * calls, retries: 3 * calls })
    expect(outerOf(played, result)).toMatchObject(gaveUp(calls))
  },
  'got with a cache': ({ figures, log }, calls) => expect([figures.attempts, log.length]).toEqual([calls, calls]),
  'ky, whose body breaks': ({ figures }, calls) => expect(figures).toMatchObject({ attempts: calls, failed: calls }),
  'a redirect that fetch follows': ({ figures }, calls) => expect(figures).toMatchObject(recovering(calls)),
  'a redirect that axios follows': ({ figures }, calls) => expect(figures).toMatchObject(recovering(calls)),
  'a redirect that nobody follows': ({ figures }, calls) =>
    expect(figures).toMatchObject({ attempts: calls, failed: 0 }),
  'a body that the caller drops': ({ figures }, calls) => expect(figures).toMatchObject({ attempts: calls, failed: 0 }),
  'a deadline of fetch': (result, calls) =>
    expect(timeouts(result)).toMatchObject({ attempts: calls, stopReasons: { unknown: calls } }),
  'a timeout of node:http': (result, calls) => expect(timeouts(result)).toMatchObject(gaveUp(calls)),
  'a timer that aborts each try': (result, calls) => expect(timeouts(result)).toMatchObject(gaveUp(calls)),
  'a loop that gives up': ({ figures }, calls) => expect(figures).toMatchObject(gaveUp(calls)),
}

export function describeLayers(node: string, paces = [ONE_AT_A_TIME, FIFTY_AT_ONCE]) {
  describe('each request counts once', () => {
    const scenes = scenesOf(Object.keys(LAYERS), paces)
    const played = playing(node, programOf('layers'), scenes)

    test.each(scenes)('$name, $times calls', ({ name, times, index }) => {
      expect(played.results[index].error).toBeNull()
      LAYERS[name](played.results[index], times, played)
    })

    test('no work that sent a request is left without a dependency', () => {
      expect(played.sink.attempts().filter(({ dependency }) => !dependency)).toEqual([])
    })
  })
}

export function describeQueues(node: string) {
  describe('a queue of identical requests', () => {
    const queues = [
      { queue: 'semaphore', slots: 2 },
      { queue: 'pool', slots: 2 },
      { queue: 'chain', slots: 1 },
    ].map((input) => ({ ...input, input }))
    const scenes = Object.keys(queueScenes)
      .flatMap((name) => queues.map((queue) => ({ name, ...queue })))
      .map((scene, index) => ({ ...scene, index }))
    const played = playing(node, programOf('queues'), scenes)

    test.each(scenes)('$name, in a $queue', ({ name, index }) => {
      const { error, log, figures } = played.results[index]
      expect(error).toBeNull()
      if (name.startsWith('jobs that retry')) return expect(figures).toMatchObject({ ...gaveUp(6), retries: 12 })
      expect(log).toHaveLength(20)
      expect(figures).toMatchObject({ attempts: 20, retries: 0 })
    })
  })
}

const flow = fc.record({
  transport: fc.constantFrom('fetch', 'http', 'undici'),
  style: fc.constantFrom('once', 'once', 'loop', 'p-retry'),
  path: fc.constantFrom('/orders', '/users'),
  body: fc.constantFrom('', '', 'one', 'two'),
  failures: fc.nat(3),
  failure: fc.constantFrom('503', '429', 'reset', 'cut'),
  startMs: fc.nat(40),
  pauseMs: fc.integer({ min: 1, max: 40 }),
})

export function testMixedFlows(node: string, numRuns: number) {
  test('any mix of retrying and plain flows on shared URLs and connections is counted exactly', async () => {
    const mixes = fc.sample(fc.array(flow, { minLength: 10, maxLength: 40 }), { seed: 13, numRuns })
    const scenes = mixes.map((input) => ({ name: 'flows', input }))
    const { results } = await play(node, programOf('flows'), scenes)
    for (const [index, flows] of mixes.entries()) {
      const truth = { attempts: 0, calls: flows.length, recovered: 0, failed: 0 }
      for (const { style, failures } of flows) {
        const limit = style === 'once' ? 1 : 3
        truth.attempts += Math.min(failures + 1, limit)
        if (failures >= limit) truth.failed++
        else if (failures > 0) truth.recovered++
      }
      expect(results[index].log).toHaveLength(truth.attempts)
      expect(results[index].figures, `mix ${index}`).toMatchObject(truth)
    }
  })
}
