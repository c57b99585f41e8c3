import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import protobuf from 'protobufjs/minimal.js'
import type { Range } from '../../model/range.ts'
import { type OperationSeries, SERIES_KEYS } from '../../model/series.ts'
import { scratchDir } from '../../store/test/open.ts'

/** A series' counts in each 10 seconds of a range. */
export type Samples = OperationSeries & Record<(typeof COUNTERS)[number], number[]>

const COUNTERS = ['attempts', 'retries'] as const
const SERIES_PER_REQUEST = 500

export interface Prometheus {
  /** Adds the counts to the counters, as scrapes would. Ranges must come in order. */
  write(range: Range, all: Samples[]): Promise<void>
  /** The sum of each counter's increase over the range, by these labels. Gives the number of rows. */
  increase(range: Range, labels: string): Promise<number>
  /** The size of all that it holds, as a block on disk. */
  diskBytes(): Promise<number>
  stop(): Promise<void>
}

/** The real program, with its defaults, on scratch data and a free port. */
export async function startPrometheus(program: string): Promise<Prometheus> {
  const folder = scratchDir()
  writeFileSync(join(folder, 'prometheus.yml'), '')
  const child = spawn(program, [
    `--config.file=${folder}/prometheus.yml`,
    `--storage.tsdb.path=${folder}/data`,
    '--web.listen-address=127.0.0.1:0',
    '--web.enable-remote-write-receiver',
    '--web.enable-admin-api',
  ])
  const address = await new Promise<string>((resolve, reject) => {
    child.once('exit', () => reject(new Error('Prometheus did not start.')))
    createInterface(child.stderr).on('line', (line) => {
      const found = /"Listening on".* address=(\S+)/.exec(line)?.[1]
      if (found) resolve(found)
    })
  })
  while (!(await fetch(`http://${address}/-/ready`)).ok) await sleep(100)

  async function post(path: string, body?: URLSearchParams | Uint8Array): Promise<Response> {
    const answer = await fetch(`http://${address}/api/v1/${path}`, { method: 'POST', ...(body && { body }) })
    if (!answer.ok) throw new Error(`Prometheus answered ${answer.status}: ${await answer.text()}`)
    return answer
  }

  const totals = new Map<string, number>()
  return {
    async write({ from }, all) {
      for (let first = 0; first < all.length; first += SERIES_PER_REQUEST) {
        await post('write', asSnappy(writeRequest(from, all.slice(first, first + SERIES_PER_REQUEST), totals)))
      }
    },
    async increase({ from, to }, labels) {
      const sums = COUNTERS.map((name) => {
        const sum = `sum by (${labels}) (increase(${name}_total[${(to - from) / 1000}s]))`
        return `label_replace(${sum}, "counter", "${name}", "", "")`
      })
      const answer = await post('query', new URLSearchParams({ query: sums.join(' or '), time: `${to / 1000}` }))
      return ((await answer.json()) as { data: { result: unknown[] } }).data.result.length / COUNTERS.length
    },
    async diskBytes() {
      await post('admin/tsdb/snapshot')
      const files = readdirSync(`${folder}/data/snapshots`, { recursive: true, withFileTypes: true })
      return files.reduce((sum, file) => sum + (file.isFile() ? statSync(join(file.parentPath, file.name)).size : 0), 0)
    },
    async stop() {
      child.kill('SIGKILL')
      await once(child, 'close')
      rmSync(folder, { recursive: true })
    },
  }
}

/** Remote write's WriteRequest: time series of labels, in order of their names, and samples. */
function writeRequest(from: number, all: Samples[], totals: Map<string, number>): Uint8Array {
  const writer = protobuf.Writer.create()
  const field = (number: number, wireType = 2): protobuf.Writer => writer.uint32((number << 3) | wireType)
  for (const series of all) {
    for (const counter of COUNTERS) {
      const labels = [['__name__', `${counter}_total`], ...SERIES_KEYS.toSorted().map((key) => [key, series[key]])]
      field(1).fork()
      for (const [name = '', value = ''] of labels) {
        field(1).fork()
        field(1).string(name)
        field(2).string(value).ldelim()
      }
      let total = totals.get(labels.join()) ?? 0
      for (const [index, count] of series[counter].entries()) {
        total += count
        field(2).fork()
        field(1, 1).double(total)
        field(2, 0)
          .int64(from + (index + 1) * BUCKET_MS)
          .ldelim()
      }
      totals.set(labels.join(), total)
      writer.ldelim()
    }
  }
  return writer.finish()
}

/** Remote write demands Snappy. This is its form for bytes left as they are: their length, then one literal. */
function asSnappy(bytes: Uint8Array): Uint8Array {
  const literal = Buffer.of(63 << 2, 0, 0, 0, 0)
  literal.writeUInt32LE(bytes.length - 1, 1)
  return Buffer.concat([protobuf.Writer.create().uint32(bytes.length).finish(), literal, bytes])
}
