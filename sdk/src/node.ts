import { type FlushOptions, type StartOptions, startExport, type Telemetry } from './export/index.ts'
import { standInForApplicationTracing } from './export/sdk-node.ts'
import { state } from './recorder/state.ts'

export { withFlush } from './serverless.ts'
export type { FlushOptions, StartOptions, Telemetry }

/**
 * Starts sending attempts to Retrylens. It may come before or after the application's own OpenTelemetry. If
 * `register` or an earlier call has started it already, the options that are given here replace those.
 *
 * @example
 * const telemetry = start({ serviceName: 'checkout', endpoint: 'http://127.0.0.1:4318' })
 */
export function start(options: StartOptions = {}): Telemetry {
  const telemetry = startExport(options)
  if (state.sink) standInForApplicationTracing()
  return telemetry
}
