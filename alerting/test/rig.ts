import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pino } from 'pino'
import { Registry } from 'prom-client'
import { floorTo } from '../../model/time.ts'
import { ConfigHolder } from '../../server/config/holder.ts'
import { alterHolder, holderOf } from '../../store/deletion.ts'
import { sql } from '../../store/sql.ts'
import { record, scratchDir } from '../../store/test/open.ts'
import { startTestService } from '../../test/service.ts'
import { Alerting } from '../alerting.ts'
import type { Alert } from '../schema.ts'
import { type Stretch, traffic } from './traffic.ts'

export const SECOND = 1000
export const MINUTE = 60_000

/** A service that only answers, and beside it evaluators that the test steps by hand, on a clock in the past. */
export async function startRig() {
  const folder = scratchDir()
  const path = join(folder, 'retrylens.yaml')
  writeFileSync(path, '')
  const service = await startTestService({ roles: ['api', 'collector'], config: path })
  const evaluators: Alerting[] = []
  let nextStart = floorTo(Date.now() - 20 * 60 * MINUTE, MINUTE)

  return {
    service,
    /** A time with an hour to itself. */
    freshTime() {
      nextStart += 60 * MINUTE
      return nextStart
    },
    record: (...stretches: Stretch[]) => record(service.store, stretches.flatMap(traffic)),
    /** As a newly started process would be: it knows only what is stored. */
    evaluator(yaml = '', store = service.store) {
      // A test that lists rules is about those alone.
      const indent = yaml.includes('builtInRules') ? undefined : /^( *)rules:/m.exec(yaml)?.[1]
      writeFileSync(path, indent === undefined ? yaml : `${yaml}\n${indent}builtInRules: false`)
      service.reload()
      const registry = new Registry()
      const options = { store, registry, config: new ConfigHolder(path), log: pino({ level: 'silent' }) }
      const alerting = new Alerting({ ...options, ownUrl: () => service.url })
      evaluators.push(alerting)
      return Object.assign(alerting, {
        registry,
        async run(from: number, to: number, step = 30 * SECOND) {
          for (let now = from; now <= to; now += step) await alerting.evaluate(now)
          const { lastError } = await alerting.health()
          if (lastError) throw new Error(lastError)
        },
      })
    },
    async alerts(filter: string): Promise<Alert[]> {
      return (await service.get(`/api/v1/alerts?from=now-2d&${filter}`)).alerts
    },
    async request(method: string, route: string, body?: unknown) {
      const headers = { 'content-type': 'application/json' }
      const response = await fetch(`${service.url}/api/v1/${route}`, { method, headers, body: JSON.stringify(body) })
      // biome-ignore lint/suspicious/noExplicitAny: tests read answers freely
      return { status: response.status, body: (await response.json().catch(() => undefined)) as any }
    },
    /** With no more rights than the service has on a server. */
    async empty(...tables: string[]) {
      const { upkeep, cluster } = service.store
      for (const table of tables) {
        await upkeep.command(sql`${alterHolder(holderOf(table, cluster), cluster)} DROP PARTITION tuple()`)
      }
    },
    stopEvaluators: () => Promise.all(evaluators.splice(0).map((alerting) => alerting.stop())),
    async stop() {
      await service.stop()
      rmSync(folder, { recursive: true })
    },
  }
}

export type Rig = Awaited<ReturnType<typeof startRig>>
