import { floorTo, MINUTE_MS } from '../../model/time.ts'
import { piecesOf } from '../import/batch.ts'
import { Upload } from '../import/upload.ts'
import type { Health } from './answers.ts'
import { SeededRandom } from './random.ts'
import { BAD_RELEASE, ROUTES, SIMULATED, VERSIONS } from './routes.ts'
import { type SimulatedSpan, Simulation } from './simulation.ts'

/** When each thing began. The outage is too old for live evaluation, so it is found as late spans are. */
const MINUTES_AGO = { history: 30, billingDeploy: 21, throttling: 19.5, failing: 18, recovery: 14, canary: 10 }
const EARLIER_BILLING = '1.7.4'
/** One order in this many goes to the canary: enough for a verdict, and too few for an alert. */
const CANARY_EVERY = 5
const GAP_MS = 400

/** Sends half an hour of made-up traffic, with an outage and a bad release, through OTLP. Returns its attempts. */
export async function sendSimulatedPast(endpoint: string, now = Date.now()): Promise<number> {
  // Counted from a whole minute, the same attempts fall into the same windows in every run.
  const timeOf = (event: keyof typeof MINUTES_AGO): number => floorTo(now, MINUTE_MS) - MINUTES_AGO[event] * MINUTE_MS
  const healthAt = (time: number): Health => {
    if (time < timeOf('throttling') || time > timeOf('recovery')) return 'healthy'
    return time < timeOf('failing') ? 'throttling' : 'failing'
  }
  const versionOf = ({ route: { service }, canary, start }: SimulatedSpan): string => {
    if (service === BAD_RELEASE.service && canary) return BAD_RELEASE.candidate
    return service === 'billing' && start < timeOf('billingDeploy') ? EARLIER_BILLING : VERSIONS[service]
  }

  const random = new SeededRandom()
  const simulation = new Simulation(healthAt, random)
  for (let time = timeOf('history'), serial = 1; time < now - 2000; serial++) {
    const canary = time > timeOf('canary') && serial % CANARY_EVERY === 0
    simulation.run([ROUTES.browse, ROUTES.order], `simulated-order-${serial}`, time, canary)
    simulation.run([ROUTES.settle], `simulated-invoice-${serial}`, time)
    time += GAP_MS * (0.5 + random.fraction())
  }

  const byResource = new Map<string, { resource: object; scopeSpans: [{ spans: object[] }] }>()
  for (const span of simulation.spans) {
    const [service, version] = [span.route.service, versionOf(span)]
    const names = { 'service.name': service, 'service.version': version, 'deployment.environment.name': SIMULATED }
    const group = byResource.get(service + version) ?? {
      resource: { attributes: keyValues(names) },
      scopeSpans: [{ spans: [] }],
    }
    group.scopeSpans[0].spans.push(toOtlp(span))
    byResource.set(service + version, group)
  }

  const upload = new Upload({ endpoint }, (reason) => {
    throw new Error(`The simulated past was refused: ${reason}`)
  })
  for (const piece of piecesOf({ resourceSpans: [...byResource.values()] })) await upload.add(piece)
  await upload.finish()
  return simulation.spans.length
}

function toOtlp({ route, traceId, spanId, start, end, error, attributes }: SimulatedSpan): object {
  const nanoseconds = (ms: number): string => `${Math.round(ms * 1000)}000`
  return {
    traceId,
    spanId,
    name: route.operation,
    kind: 1,
    startTimeUnixNano: nanoseconds(start),
    endTimeUnixNano: nanoseconds(end),
    attributes: keyValues(attributes),
    status: error ? { code: 2, message: error } : {},
  }
}

function keyValues(attributes: SimulatedSpan['attributes']): object[] {
  return Object.entries(attributes).flatMap(([key, value]) => {
    const kind = { string: 'stringValue', boolean: 'boolValue' }[typeof value as string]
    const field = kind ?? (Number.isInteger(value) ? 'intValue' : 'doubleValue')
    return value === undefined ? [] : [{ key, value: { [field]: value } }]
  })
}
