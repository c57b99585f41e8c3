import { MINUTE_MS } from '../../model/time.ts'
import { piecesOf } from '../import/batch.ts'
import { Upload } from '../import/upload.ts'
import { ROUTES } from './plan.ts'
import { type SimulatedSpan, Simulation } from './simulation.ts'
import type { Weather } from './weather.ts'

const HISTORY_MINUTES = 30
/** Minutes ago. It ends well before the stretch that the live evaluator looks back on for late spans. */
const [DEPLOY, THROTTLING, FAILING, RECOVERY, REPLAY_UNTIL] = [21, 19.5, 18, 14, 7]
const GAP_MS = 400

export interface Past {
  /** The stretch to replay the evaluator over. */
  from: number
  to: number
  attempts: number
}

/** Sends half an hour of made-up traffic, with one outage in it, through OTLP like any other. */
export async function sendSimulatedPast(endpoint: string, now = Date.now()): Promise<Past> {
  const ago = (minutes: number): number => now - minutes * MINUTE_MS
  const weatherAt = (time: number): Weather =>
    time < ago(THROTTLING) || time > ago(RECOVERY) ? 'healthy' : time < ago(FAILING) ? 'throttling' : 'failing'
  const simulation = new Simulation(weatherAt)
  for (
    let time = ago(HISTORY_MINUTES), serial = 1;
    time < now - 2000;
    time += GAP_MS * (0.5 + Math.random()), serial++
  ) {
    simulation.run([ROUTES.browse, ROUTES.order], `simulated-order-${serial}`, time)
    simulation.run([ROUTES.settle], `simulated-invoice-${serial}`, time)
  }

  const byResource = new Map<string, { resource: object; scopeSpans: [{ spans: object[] }] }>()
  for (const span of simulation.spans) {
    const { service } = span.route
    const version = service === 'checkout' && span.start > ago(DEPLOY) ? '2.4.0' : '2.3.1'
    const names = { 'service.name': service, 'service.version': version, 'deployment.environment.name': 'simulated' }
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
  return { from: ago(HISTORY_MINUTES), to: ago(REPLAY_UNTIL), attempts: simulation.spans.length }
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
