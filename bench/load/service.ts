import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { scratchDir } from '../../store/test/open.ts'
import { type SpawnedService, spawnService } from '../../test/service.ts'
import type { Body } from './encode.ts'
import { cpuSeconds, elapsed, memoryMib, untilQuiet } from './measure.ts'
import { sendAll } from './send.ts'

export interface Ingested {
  cpuSeconds: number
  /** Of that, the share of Node's main thread: HTTP, decoding and columns. */
  mainThreadSeconds: number
  /** Until the last acknowledgement. */
  seconds: number
}

export interface MeasuredService extends SpawnedService {
  dataDir: string
  /** Empty at first, unless `withService` was given its text. */
  configFile: string
  peakMib(): number
  /** Sends the bodies, and waits for the rollups to count `attempts` more. Gives the seconds until the last answer. */
  deliver(bodies: Iterable<Body>, attempts: number): Promise<number>
  /** The same, and waits for merges to end. */
  ingest(bodies: Iterable<Body>, attempts: number): Promise<Ingested>
  metrics(names: string[]): Promise<number[]>
}

const ALL = '/api/v1/rates?from=now-30d&to=now%2B1h&percentiles=false'

/** Runs the work against `retrylens serve` with default settings, on scratch data. */
export async function withService<Result>(
  work: (service: MeasuredService) => Promise<Result>,
  config = '',
): Promise<Result> {
  const dataDir = scratchDir()
  const configFile = join(dataDir, 'config.yaml')
  writeFileSync(configFile, config)
  const service = await spawnService(['--data-dir', dataDir, '--config', configFile])
  const pid = service.child.pid as number
  const cpu = (): number => cpuSeconds(String(pid))
  const mainCpu = (): number => cpuSeconds(`${pid}/task/${pid}`)
  const counted = async (): Promise<number> => (await service.get(ALL)).rows[0].attempts

  async function deliver(bodies: Iterable<Body>, attempts: number): Promise<number> {
    const expected = (await counted()) + attempts
    const seconds = (await elapsed(() => sendAll(service.url, bodies))) / 1000
    for (let waits = 0; (await counted()) !== expected; waits++) {
      if (waits > 300)
        throw new Error(`${expected} attempts were sent and ${await counted()} counted.\n${service.output()}`)
      await sleep(500)
    }
    return seconds
  }

  async function ingest(bodies: Iterable<Body>, attempts: number): Promise<Ingested> {
    // The first query loads what every later one uses.
    await counted()
    const [cpuBefore, mainBefore] = [cpu(), mainCpu()]
    const seconds = await deliver(bodies, attempts)
    await untilQuiet(cpu)
    return { cpuSeconds: cpu() - cpuBefore, mainThreadSeconds: mainCpu() - mainBefore, seconds }
  }

  async function metrics(names: string[]): Promise<number[]> {
    const text = await (await fetch(`${service.url}/metrics`)).text()
    return names.map((name) => Number(new RegExp(`^${name} (.*)$`, 'm').exec(text)?.[1]))
  }

  try {
    return await work({
      ...service,
      dataDir,
      configFile,
      peakMib: () => memoryMib(pid, 'VmHWM'),
      deliver,
      ingest,
      metrics,
    })
  } finally {
    await service.kill()
    rmSync(dataDir, { recursive: true, force: true })
  }
}
