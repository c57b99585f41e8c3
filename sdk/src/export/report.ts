import { real } from '../real.ts'
import { newSpanId, newTraceId } from '../recorder/ids.ts'
import type { Destination } from './destination.ts'
import type { Transport } from './transport.ts'

const REPORT_EVERY_MS = 5 * 60_000
const AFTER_FAILURE_MS = 60_000

/**
 * Returns a function to call now and then while the process has nothing to export. It sends the resource, which says
 * what the process watches, if that is news or has not been sent for a while. Nothing ever waits for such a report.
 */
export function reporter(transport: Transport, destination: Destination): () => boolean {
  let reported = ''
  let dueAt = 0
  return () => {
    const resource = destination.resource()
    const news = JSON.stringify(resource)
    const collector = (news !== reported || real.now() >= dueAt) && destination.collector()
    if (!collector) return false
    reported = news
    dueAt = real.now() + AFTER_FAILURE_MS
    const ids = { traceId: newTraceId(), spanId: newSpanId() }
    const span = { name: 'retrylens.process', ...ids, startMs: real.dateNow(), durationMs: 0, attributes: {} }
    transport.send(
      collector,
      { resource, spans: [span] },
      {
        onProgress() {},
        onReply({ status = 0 }) {
          if (status >= 200 && status < 300) dueAt = real.now() + REPORT_EVERY_MS
        },
      },
    )
    return true
  }
}
