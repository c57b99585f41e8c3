import { call, type SpanSpec } from '../../../test/spans.ts'

const MINUTE = 60_000
const times = <Item>(length: number, make: (index: number) => Item | Item[]): Item[] =>
  Array.from({ length }, (_, index) => make(index)).flat() as Item[]

/**
 * Three versions of checkout run side by side for ten minutes. 2.0 retries payments five times as often, as an unsafe
 * write, and 1.1 alone goes on into an outage. The mailer's two versions are days apart.
 */
export function releases(now: number): SpanSpec[] {
  const began = Math.floor(now / MINUTE) * MINUTE - 30 * MINUTE
  const checkout = (version: string, retryEvery: number, fields: SpanSpec = {}): SpanSpec[] => {
    const own = { service: 'checkout', version, library: 'p-retry', libraryVersion: '7.1.1' }
    return [
      ...times(600, (at) => call(at % retryEvery ? 0 : 1, { ...own, ...fields, time: began + at * 1000 })),
      ...times(60, (at) => ({ ...own, dependency: 'stock', count: 50, time: began + at * 10_000 })),
    ]
  }
  return [
    { service: 'checkout', version: '1.0', dependency: 'stock', time: began - 10 * MINUTE },
    ...checkout('1.0', 20),
    ...checkout('1.1', 20),
    ...checkout('2.0', 4, { idempotent: false }),
    ...times(3, () => ({ service: 'checkout', version: '2.0', dependency: '<img src=x>', time: began })),
    ...times(200, (at) =>
      call(1, { service: 'checkout', version: '1.1', outcome: 'gave_up', time: began + 15 * MINUTE + at * 1000 }).map(
        (span) => ({ library: 'p-retry', libraryVersion: '7.1.1', ...span }),
      ),
    ),
    ...times(200, (at) => ({ service: 'mailer', version: 'old', time: began - 4 * 1440 * MINUTE + at * 1000 })),
    ...times(200, (at) => ({
      service: 'mailer',
      version: 'new',
      time: began + at * 1000,
      outcome: undefined,
      ...(at % 5 === 0 && { message: 'refused' }),
    })),
  ]
}
