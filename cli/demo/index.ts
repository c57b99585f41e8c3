import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { addNote } from '../../analytics/incidents/notes.ts'
import type { IncidentList, IncidentSummary } from '../../analytics/incidents/schema.ts'
import { HOUR_MS } from '../../model/time.ts'
import { type Service, startService } from '../../server/service.ts'
import { getJson } from '../client/api.ts'
import { startCustomers } from './customers.ts'
import { type ServiceName, SIMULATED } from './routes.ts'
import { startShopProcess } from './shop-process.ts'
import { sendSimulatedPast } from './simulated-past.ts'
import { type LoggedRequest, startUpstream, type Upstream } from './upstream.ts'

const CONFIG = `evaluationInterval: 2s
teams:
  - { name: web, services: [storefront] }
  - { name: commerce, services: [checkout, billing] }
`
const PATIENCE_MS = 120_000
const SIMULATED_NOTE =
  'Simulated for the demo. This traffic was made up and sent through OTLP, and the real alert rules found the incident in it.'

export interface DemoOptions {
  port: number
  onUpstreamRequest?: (request: LoggedRequest) => void
}

export interface Demo {
  service: Service
  upstream: Upstream
  pastIncidentId: string
  /** Lets the shop finish and export its calls. The service stays up. */
  closeShop(): Promise<void>
  /** Stops everything and removes the scratch data. */
  stop(): Promise<void>
}

/** The service on scratch data, a simulated past, and the shop calling a healthy upstream. */
export async function startDemo(options: DemoOptions): Promise<Demo> {
  const scratch = await mkdtemp(join(tmpdir(), 'retrylens-demo-'))
  const shop = undoList()
  const rest = undoList(() => rm(scratch, { recursive: true, force: true }))
  const stop = (): Promise<void> => shop.undo().finally(rest.undo)
  try {
    const [config, dataDir] = [join(scratch, 'retrylens.yaml'), join(scratch, 'data')]
    await writeFile(config, CONFIG)
    const service = await startService({ port: options.port, config, dataDir, logLevel: 'warn' })
    rest.add(service.stop)
    const upstream = await startUpstream(options.onUpstreamRequest)
    rest.add(upstream.close)

    const dependencies = { catalog: upstream.port, inventory: upstream.port, payments: upstream.port }
    const open = (name: ServiceName, ports: Record<string, number>): Promise<number> => {
      const child = startShopProcess(name, service.url, ports)
      shop.add(child.stop)
      return child.port
    }
    const [checkout, billing] = await Promise.all([open('checkout', dependencies), open('billing', dependencies)])
    const storefront = await open('storefront', { ...dependencies, checkout })
    shop.add(startCustomers({ storefront, billing }))
    // Only now, so that the charts have no gap between the past and the shop.
    const pastIncidentId = await addSimulatedPast(service)
    return { service, upstream, pastIncidentId, closeShop: shop.undo, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

/** The service finds the outage by itself, as in any spans that arrive late. Returns the incident's ID. */
async function addSimulatedPast({ url, store }: Service): Promise<string> {
  const attempts = await sendSimulatedPast(url)
  const filter = { environment: SIMULATED }
  const findIncident = async (): Promise<IncidentSummary | undefined> => {
    const { rows } = await store.figures({ from: Date.now() - HOUR_MS, to: Date.now(), filter })
    if ((rows[0]?.attempts ?? 0) < attempts) return undefined
    return (await getJson<IncidentList>({ endpoint: url }, 'incidents', filter)).incidents[0]
  }
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
    const incident = await findIncident()
    if (!incident) continue
    await addNote(store.reads, [incident.id], { text: SIMULATED_NOTE, author: 'retrylens demo' }, Date.now())
    return incident.id
  }
  throw new Error('The simulated past gave no incident within two minutes.')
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
