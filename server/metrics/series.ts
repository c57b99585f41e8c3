import { setImmediate as nextTurn } from 'node:timers/promises'
import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { SERIES_KEYS } from '../../model/series.ts'
import { type SeriesCounters, TOTAL_NAMES } from '../../store/counters.ts'

interface Family {
  name: string
  help: string
  type: 'counter' | 'gauge'
  /** One series' samples: any further label, and how to read the value. */
  samples: [label: string, read: (series: SeriesCounters) => number | null][]
}

function total(name: string, unit = 1): (series: SeriesCounters) => number {
  const index = TOTAL_NAMES.indexOf(name)
  return ({ totals }) => (totals[index] ?? 0) / unit
}

const counter = (name: string, help: string, samples: Family['samples'] = [['', total(name)]]): Family => ({
  name: `retrylens_${name}_total`,
  help,
  type: 'counter',
  samples,
})

/** Zeros too: rate() cannot see the rise with which a sample first appears. */
const split = (label: string, prefix: string, names: readonly string[]): Family['samples'] =>
  names.map((name) => [`,${label}="${name}"`, total(prefix + name)])

const FAMILIES: Family[] = [
  counter('attempts', 'All attempts.'),
  counter('calls', 'Attempts numbered 1.'),
  counter('retries', 'Attempts numbered above 1.'),
  counter('successes', 'Attempts that succeeded.'),
  counter('recovered', 'Successes numbered above 1.'),
  counter('failed', 'Calls that gave up.'),
  counter('stops', 'Calls that gave up, by stop reason.', split('reason', 'stop_', STOP_REASONS)),
  counter('errors', 'Failed attempts, by error class.', split('class', 'class_', ERROR_CLASSES)),
  counter('backoff_seconds', 'Time spent waiting between attempts.', [['', total('waited_ms', 1000)]]),
  {
    name: 'retrylens_quota_level_ratio',
    help: 'The lowest share of the retry quota that was left in the last minute.',
    type: 'gauge',
    samples: [['', ({ quotaLevel }) => quotaLevel]],
  },
]

const SERIES_PER_TURN = 500

const header = ({ name, help, type }: Omit<Family, 'samples'>): string =>
  `\n# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`
const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
const labelsOf = (series: SeriesCounters): string => SERIES_KEYS.map((key) => `${key}=${quoted(series[key])}`).join()

/** Prometheus's text format, in pieces. prom-client would write all at once, and hold up ingest for a second. */
export async function* seriesText(all: SeriesCounters[]): AsyncGenerator<string> {
  const count = { name: 'retrylens_series', help: 'The series whose counters this scrape has.', type: 'gauge' } as const
  yield `${header(count)}${count.name} ${all.length}\n`
  const labels: string[] = []
  for (const family of FAMILIES) {
    yield header(family)
    for (let first = 0; first < all.length; first += SERIES_PER_TURN) {
      let text = ''
      for (const [offset, series] of all.slice(first, first + SERIES_PER_TURN).entries()) {
        labels[first + offset] ??= labelsOf(series)
        for (const [label, read] of family.samples) {
          const value = read(series)
          if (value !== null) text += `${family.name}{${labels[first + offset]}${label}} ${value}\n`
        }
      }
      if (text) yield text
      await nextTurn()
    }
  }
}
