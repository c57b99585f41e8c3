import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { addNote } from '../../analytics/incidents/notes.ts'
import { replay } from '../../analytics/incidents/replay.ts'
import { type Service, startService } from '../../server/service.ts'
import { startShopProcess } from './children.ts'
import { sendSimulatedPast } from './past.ts'
import type { ServiceName } from './plan.ts'
import { type LoggedRequest, startUpstream, type Upstream } from './upstream.ts'

const SIMULATED_NOTE =
  'Simulated for the demo. This traffic was made up and sent through OTLP, and the real alert rules found the incident in it.'

export interface DemoOptions {
  port: number
  /** Node's arguments that run the `retrylens` command, for the shop's processes. */
  program: string[]
  onUpstreamRequest?: (request: LoggedRequest) => void
}

export interface Demo {
  service: Service
  upstream: Upstream
  pastIncidentIds: string[]
  /** Lets the shop finish and export its calls. The service stays up. */
  closeShop(): Promise<void>
  /** Stops everything and removes the scratch data. */
  stop(): Promise<void>
}

/** The service on scratch data, a simulated past, and the shop calling a healthy upstream. */
export async function startDemo(options: DemoOptions): Promise<Demo> {
  const dataDir = await mkdtemp(join(tmpdir(), 'retrylens-demo-'))
  const shop = undoList()
  const rest = undoList(() => rm(dataDir, { recursive: true, force: true }))
  const stop = (): Promise<void> => shop.undo().finally(rest.undo)
  try {
    const service = await startService({ port: options.port, dataDir, logLevel: 'warn' })
    rest.add(service.stop)
    const upstream = await startUpstream(options.onUpstreamRequest)
    rest.add(upstream.close)

    const open = (name: ServiceName, checkout?: string): Promise<string | undefined> => {
      const settings = { service: name, endpoint: service.url, upstream: upstream.url, checkout }
      const child = startShopProcess(options.program, settings)
      shop.add(child.stop)
      return child.ready
    }
    const pastIncidentIds = await invent(service)
    const [checkout] = await Promise.all([open('checkout'), open('billing')])
    await open('storefront', checkout)
    return { service, upstream, pastIncidentIds, closeShop: shop.undo, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

async function invent(service: Service): Promise<string[]> {
  const { from, to, attempts } = await sendSimulatedPast(service.url)
  const rolledUp = async (): Promise<number> =>
    (await service.store.figures({ from, to: Date.now() })).rows[0]?.attempts ?? 0
  for (const deadline = Date.now() + 60_000; (await rolledUp()) < attempts; await sleep(100)) {
    if (Date.now() > deadline) throw new Error('The simulated past was not rolled up within a minute.')
  }
  const { store, config, log } = service
  const warn = (err: unknown): void => log.warn({ err }, 'A replay lacks details')
  const incidentIds = await replay(store, config.current, { from, to }, warn)
  for (const id of incidentIds) {
    await addNote(store.reads, [id], { text: SIMULATED_NOTE, author: 'retrylens demo' }, Date.now())
  }
  return incidentIds
}

type Step = () => unknown

/** Undoes each step once, last first, even if an earlier one fails. */
function undoList(...steps: Step[]): { add(step: Step): void; undo(): Promise<void> } {
  const undo = async (): Promise<void> => {
    const step = steps.pop()
    if (step) await Promise.resolve().then(step).finally(undo)
  }
  return { add: (step) => void steps.push(step), undo }
}
