import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { fetched } from '../load/interfaces.ts'
import { elapsed, summarise, type Timing } from '../load/measure.ts'
import { withPrepared } from '../load/prepare.ts'
import { sendApart } from '../load/send-apart.ts'
import type { MeasuredService } from '../load/service.ts'
import { USUAL } from '../load/traffic.ts'
import { lookupPath, RATES_BY_SERVICE } from './reading.ts'

export type Responsiveness = Record<'rates' | 'lookup' | 'evaluation', Timing> & {
  /** The longest that an acknowledged span took to show in `rates`. */
  slowestCountMs: number
}

/**
 * Reads at a dashboard's pace: first on the idle service, then while spans, an outage among them, arrive at a steady pace.
 * `makingMs` is how long a span takes to prepare, which tells when they can begin.
 */
export async function timeResponsiveness(
  service: MeasuredService,
  ids: string[],
  { spansASecond, seconds, makingMs }: Record<'spansASecond' | 'seconds' | 'makingMs', number>,
): Promise<Record<'idle' | 'busy', Responsiveness>> {
  // The usual five seconds would give too few evaluations for a p95.
  writeFileSync(service.configFile, 'evaluationInterval: 1s')
  service.child.kill('SIGHUP')
  const idle = await during(sleep(seconds * 1000), service, ids)

  const spans = Math.round(spansASecond * seconds)
  const from = Date.now() + spans * makingMs
  const load = { ...USUAL, seed: 100, spans, from, to: from + seconds * 1000, down: 'dependency-10.internal' }
  const busy = await withPrepared({ ...load, encoding: 'sdk' }, async ({ spools }) => {
    const send = await sendApart(service.url, spools)
    await sleep(Math.max(0, from - Date.now()))
    return during(send(seconds), service, ids)
  })
  return { idle, busy }
}

async function during(work: Promise<unknown>, service: MeasuredService, ids: string[]): Promise<Responsiveness> {
  let working = true
  async function sampled(pauseMs: number, sample: (run: number) => Promise<number | undefined>): Promise<number[]> {
    const samples: (number | undefined)[] = []
    while (working) {
      samples.push(await sample(samples.length))
      await sleep(pauseMs)
    }
    return samples.filter((value) => value !== undefined)
  }
  const [rates, lookup, evaluation, counting] = await Promise.all([
    sampled(310, () => elapsed(() => fetched(service.url + RATES_BY_SERVICE))),
    sampled(230, (run) => elapsed(() => fetched(service.url + lookupPath(ids[run % ids.length])))),
    sampled(900, evaluationTimer(service)),
    sampled(500, () => timeUntilCounted(service)),
    work.finally(() => {
      working = false
    }),
  ])
  return {
    rates: summarise(rates),
    lookup: summarise(lookup),
    evaluation: summarise(evaluation),
    slowestCountMs: Math.max(...counting),
  }
}

/** Called more often than the service evaluates, it gives each evaluation's milliseconds. */
function evaluationTimer({ metrics }: MeasuredService): () => Promise<number | undefined> {
  let before: number[] | undefined
  return async () => {
    const now = await metrics(['sum', 'count'].map((part) => `retrylens_evaluation_duration_seconds_${part}`))
    const [seconds = 0, count] = now.map((value, index) => value - (before?.[index] ?? value))
    before = now
    return count ? (seconds / count) * 1000 : undefined
  }
}

async function timeUntilCounted({ get, send }: MeasuredService): Promise<number> {
  const service = `probe-${Date.now()}`
  await send([{ service }])
  return elapsed(async () => {
    do await sleep(250)
    while ((await get(`/api/v1/rates?from=now-1m&percentiles=false&service=${service}`)).rows[0].attempts === 0)
  })
}
