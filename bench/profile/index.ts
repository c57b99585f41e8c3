import { Session } from 'node:inspector/promises'
import { groupBy } from '../../model/lists.ts'
import { Lane } from '../../store/connection/lane.ts'
import type { Sql } from '../../store/sql.ts'
import { startTestService } from '../../test/service.ts'
import { printTable } from '../load/measure.ts'
import { withPrepared } from '../load/prepare.ts'
import { sendApart } from '../load/send-apart.ts'
import { dayOf } from '../pipeline/index.ts'
import { lookupPath } from '../pipeline/reading.ts'

type Cost = [name: string, milliseconds: number]

const ROWS = 15

/** Notes the time of each statement, under its first words and its table, until the returned function is called. */
function timeStatements(costs: Cost[]): () => void {
  const { query, command, insert, insertNative } = Lane.prototype
  for (const [method, run] of Object.entries({ query, command, insert, insertNative })) {
    async function timed(this: Lane, ...call: [Sql | string, ...unknown[]]): Promise<unknown> {
      const text = typeof call[0] === 'string' ? `INSERT INTO ${call[0]}` : call[0].text
      const name = /INSERT INTO \w+/.exec(text)?.[0] ?? `SELECT FROM ${/FROM (\w+)/.exec(text)?.[1]}`
      const began = performance.now()
      return Reflect.apply(run, this, call).finally(() => costs.push([name, performance.now() - began]))
    }
    Reflect.set(Lane.prototype, method, timed)
  }
  return () => void Object.assign(Lane.prototype, { query, command, insert, insertNative })
}

function printCosts(head: string[], costs: Cost[], scale: number): void {
  const totals = [...groupBy(costs, ([name]) => name)].map(
    ([name, same]): Cost => [`\`${name}\``, same.reduce((sum, [, ms]) => sum + ms, 0) * scale],
  )
  totals.sort((a, b) => b[1] - a[1])
  printTable(head, [...totals.slice(0, ROWS), ['The rest', totals.slice(ROWS).reduce((sum, [, ms]) => sum + ms, 0)]])
}

async function profile(unit: string, scale: number, work: () => Promise<unknown>): Promise<void> {
  const session = new Session()
  session.connect()
  await session.post('Profiler.enable')
  await session.post('Profiler.start')
  const statements: Cost[] = []
  await work().finally(timeStatements(statements))
  const { nodes, samples = [], startTime, endTime } = (await session.post('Profiler.stop')).profile
  session.disconnect()

  const sampleMs = (endTime - startTime) / 1000 / samples.length
  const functions = nodes
    .filter(({ callFrame }) => callFrame.functionName !== '(idle)')
    .map(({ callFrame: { functionName, url }, hitCount = 0 }): Cost => {
      return [`${functionName || '(anonymous)'} ${url.split('/').at(-1)}`.trim(), hitCount * sampleMs]
    })
  printCosts(['Main thread', unit], functions, scale)
  printCosts(['Engine', unit], statements, scale)
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const spans = quick ? 4000 : 2_000_000
  const day = dayOf(spans, 'sdk')
  await withPrepared({ ...day, from: day.to - (day.to - day.from) / 5 }, async ({ spools, ids }) => {
    const service = await startTestService()
    try {
      const send = await sendApart(service.url, spools)
      await profile('µs a span', 1000 / spans, () => send().then(service.settle))
      await profile('ms a look-up', 1 / ids.length, async () => {
        for (const id of ids) await service.get(lookupPath(id))
      })
    } finally {
      await service.stop()
    }
  })
}
