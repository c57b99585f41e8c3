// Comes first, since some libraries keep the setTimeout that they find when they load.
import './waits.ts'
import { existsSync, readFileSync } from 'node:fs'
import { afterAll, beforeEach, describe, expect, it } from 'vitest'
import { advise } from '../../../analytics/findings/advice/advise.ts'
import { LIBRARIES, type Remedy } from '../../../analytics/findings/advice/libraries.ts'
import { seeded } from '../../../analytics/findings/test/traffic.ts'
import { DRIVERS } from './drivers.ts'
import { RETRY_AFTER_MS, startUpstream } from './upstream.ts'
import { waitsDuring } from './waits.ts'

process.env.AWS_EC2_METADATA_DISABLED = 'true'

const fileAt = (path: string) => new URL(path, import.meta.url)
const jsonAt = (path: string) => JSON.parse(readFileSync(fileAt(path), 'utf8'))

/** Several of the newest majors need Node 22. */
const isReady = existsSync(fileAt('node_modules')) && Number.parseInt(process.versions.node, 10) >= 22
if (!isReady && process.env.CI) throw new Error('These checks need a current Node, and npm ci in test/slow/advice.')

const installed = (isReady ? Object.keys(jsonAt('package.json').devDependencies) : []).flatMap((alias) => {
  const { name, version } = jsonAt(`node_modules/${alias}/package.json`)
  return name === 'axios' ? [] : [{ alias, version, name: name.startsWith('@aws-sdk/') ? 'aws-sdk' : name }]
})
const upstream = await startUpstream()
afterAll(() => upstream.close())
beforeEach(() => {
  Math.random = seeded(16)
})

/** A method, and what the server answers in turn. */
const PROBES = {
  healthy: ['GET', '200'],
  recovers: ['GET', '503', '200'],
  down: ['GET', '503'],
  reset: ['GET', 'reset'],
  missing: ['GET', '404'],
  throttled: ['GET', '429', '200'],
  write: ['POST', '503'],
  resetWrite: ['POST', 'reset'],
}
type Seen = Record<keyof typeof PROBES, { requests: number; result: string; waits: number[] }>

const isPermanent = (error) => error.status === 404
const isPlain = (value) => value?.constructor === Object
const merge = (...layers) =>
  layers.reduce((all, layer) => {
    for (const [key, value] of Object.entries(layer ?? {})) all[key] = isPlain(value) ? merge(all[key], value) : value
    return all
  }, {})

/** Takes the code out of advice as it is printed, and makes it what the text says it is. */
function follow(advice: string, scope: object): { options?: object; code?: unknown } {
  const [lead, code, , ...more] = advice.split('`')
  expect(more).toEqual([])
  const run = (source: string) => new Function(...Object.keys(scope), `return ${source}`)(...Object.values(scope))
  if (lead.endsWith('set ')) return { options: run(`{ ${code} }`) }
  return { code: run(lead.endsWith('run ') ? `(error, bail) => { ${code} }` : code) }
}

async function probe(send: (method: string) => Promise<unknown>, [method, ...answers]: string[]) {
  Object.assign(upstream, { requests: 0, answers })
  let result = 'ok'
  const waits = await waitsDuring(() =>
    send(method).catch((error) => {
      result = `${error.status ?? error.statusCode ?? error.response?.status ?? error.code ?? error.name}`
    }),
  )
  return { requests: upstream.requests, result, waits }
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length
const outcomes = (seen: Seen, ...except: string[]) =>
  Object.entries(seen).flatMap(([name, { requests, result }]) =>
    except.includes(name) ? [] : [[name, requests, result]],
  )

interface Run {
  seen: Seen
  /** The waits of many calls that all fail, by attempt. */
  waits: number[][]
}

const isSpread = ({ waits }: Run) => waits.every((some) => Math.max(...some) - Math.min(...some) > 0.05 * mean(some))
const grows = ({ waits: [first, , third] }: Run) => mean(first) > 10 && mean(third) > 1.5 * mean(first)
const longest = ({ waits }: Run) => Math.max(...waits.flat())
const FAILING = ['down', 'reset', 'missing', 'write', 'resetWrite']

/** For each remedy: what to ask for, whether a run has the fault, and the probes that it is meant to change. */
const FAULTS: [Remedy, number, (run: Run) => boolean, string[]][] = [
  [
    'limit',
    1,
    ({ seen }) => Object.values(seen).some(({ requests }) => requests > 1),
    [...FAILING, 'recovers', 'throttled'],
  ],
  [
    'limit',
    3,
    ({ seen }) => seen.down.requests !== 3 || Object.values(seen).some(({ requests }) => requests > 3),
    FAILING,
  ],
  ['stopOnClientError', 0, ({ seen }) => seen.missing.requests > 1, ['missing']],
  ['stopOnPermanent', 0, ({ seen }) => seen.missing.requests > 1, ['missing']],
  ['protectWrites', 0, ({ seen }) => seen.write.requests + seen.resetWrite.requests > 2, ['write', 'resetWrite']],
  ['backOff', 100, (run) => !grows(run), []],
  ['backOff', 5000, (run) => !grows(run) || longest(run) > 60_000, []],
  ['jitter', 1000, (run) => !isSpread(run), []],
  ['honourHint', RETRY_AFTER_MS, ({ seen }) => Math.max(...seen.throttled.waits) < RETRY_AFTER_MS, []],
  ['capWaits', 0, (run) => longest(run) > 30_000, []],
]
const ON_WAITS: Remedy[] = ['backOff', 'jitter', 'capWaits']
/** A generic loop's work is one operation, so for a write all of it is one. */
const LOOPS = ['p-retry', 'async-retry', 'exponential-backoff', 'cockatiel']

describe.skipIf(!isReady)('the setting that advice prints removes the fault, and changes nothing else', () => {
  for (const { alias, name, version } of [{ alias: '@retrylens/sdk', name: 'retrylens', version: '' }, ...installed]) {
    for (const [remedy, amount, hasFault, concerned] of FAULTS) {
      const advice = advise([[name, version]], remedy, amount)
      if (!advice.includes('`')) continue
      it(`${name} ${version}: ${remedy} ${amount || ''}`, async () => {
        const [library, driver] = [await import(/* @vite-ignore */ alias), DRIVERS[name]]
        const run = async ({ options, code }: ReturnType<typeof follow>, calls: number): Promise<Run> => {
          const send = (method) =>
            driver.send(library, upstream.url, method, merge(driver.usual, driver.faults[remedy], options), code)
          const seen = {} as Seen
          for (const [label, script] of Object.entries(PROBES)) seen[label] = await probe(send, script)
          const all = []
          for (let call = 0; call < calls; call++) all.push((await probe(send, PROBES.down)).waits.slice(-3))
          return { seen, waits: [0, 1, 2].map((at) => all.map((waits) => waits[at] ?? 0)) }
        }
        const calls = ON_WAITS.includes(remedy) ? 8 : 0
        const before = await run({}, calls)
        const after = await run(follow(advice, { isPermanent, ...driver.scope?.(library) }), calls)

        expect(before.seen.healthy).toMatchObject({ requests: 1, result: 'ok' })
        expect(hasFault(before), `before: ${JSON.stringify(before)}`).toBe(true)
        expect(hasFault(after), `after: ${JSON.stringify(after)}`).toBe(false)
        const changed = [
          ...concerned,
          ...(remedy === 'protectWrites' && LOOPS.includes(name) ? Object.keys(PROBES).slice(1) : []),
          ...(advice.includes('resends a POST only') ? ['write', 'resetWrite'] : []),
        ]
        expect(outcomes(after.seen, ...changed)).toEqual(outcomes(before.seen, ...changed))
        for (const label of changed) {
          expect(after.seen[label].requests, label).toBeLessThanOrEqual(before.seen[label].requests)
          // The caller still gets the real error.
          if (before.seen[label].result !== 'ok') expect(after.seen[label].result).toBe(before.seen[label].result)
        }
      })
    }
  }

  it('has a release of the first and last major of every entry', () => {
    const majors = installed.map(({ name, version }) => `${name} ${Number.parseInt(version, 10)}`)
    for (const { name, from, toMajor } of LIBRARIES.filter(({ name }) => name !== 'retrylens')) {
      expect(majors).toEqual(expect.arrayContaining([`${name} ${Number.parseInt(from, 10)}`, `${name} ${toMajor}`]))
    }
  })
})
