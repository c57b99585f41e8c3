import type { RatesRow } from '../../../analytics/rates/schema.ts'
import { errorRate, successPerAttempt, successPerCall } from '../../../model/figures.ts'
import { formatCompact, formatCount, formatMultiple, formatPercent } from '../../../model/numbers.ts'
import { sentenceCase } from '../format/words.ts'
import type { Buckets } from '../state/rates.ts'
import type { ChartColour, ChartModel } from './model.ts'

export interface RateChart {
  title: string
  hint: string
  /** Counts are zero in a bucket without attempts, where a rate has no value. */
  counts?: boolean
  /** Leaves out the lines that never leave zero. */
  sparse?: boolean
  scale: Pick<ChartModel, 'format' | 'formatAxis' | 'min' | 'fit' | 'softMax' | 'max' | 'wholeNumbers'>
  lines: [label: string, colour: ChartColour, value: (row: RatesRow) => number | null][]
}

const COUNTS = { format: formatCount, formatAxis: formatCompact, wholeNumbers: true, softMax: 2 }

export const RETRY_RATE: RateChart = {
  title: 'Retry rate',
  hint: 'The share of attempts that are retries, and the share that fail',
  scale: { format: formatPercent, softMax: 0.05, max: 1 },
  lines: [
    ['Retry rate', 'blue', (row) => row.retryRate],
    ['Error rate', 'red', errorRate],
  ],
}

export const AMPLIFICATION: RateChart = {
  title: 'Amplification',
  hint: 'Attempts for each call: the load that dependencies see',
  scale: { format: formatMultiple, min: 1, softMax: 1.2 },
  lines: [['Attempts per call', 'violet', (row) => row.amplification]],
}

export const OUTCOMES: RateChart = {
  title: 'Recovered and failed',
  hint: 'Calls that a retry saved, and calls that gave up',
  counts: true,
  scale: COUNTS,
  lines: [
    ['Recovered', 'green', (row) => row.recovered],
    ['Failed', 'red', (row) => row.failed],
  ],
}

export const SUCCESS: RateChart = {
  title: 'Success per call and per attempt',
  hint: 'The gap between them is the failure that retries hide',
  scale: { format: formatPercent, max: 1, fit: true },
  lines: [
    ['Per call', 'green', successPerCall],
    ['Per attempt', 'amber', successPerAttempt],
  ],
}

const CLASS_COLOURS = {
  transient: 'amber',
  timeout: 'violet',
  throttle: 'teal',
  permanent: 'red',
  unknown: 'grey',
} as const

export const ERROR_CLASSES: RateChart = {
  title: 'Attempts by error class',
  hint: 'Attempts, by how they ended',
  sparse: true,
  counts: true,
  scale: COUNTS,
  lines: [
    ['Succeeded', 'green', (row) => row.successes],
    ...Object.entries(CLASS_COLOURS).map(([name, colour]): RateChart['lines'][number] => [
      sentenceCase(name),
      colour,
      (row) => row.errorClasses[name as keyof typeof CLASS_COLOURS] ?? 0,
    ]),
  ],
}

export const QUOTA: RateChart = {
  title: 'Retry quota',
  hint: 'The lowest level reported. At zero, failed calls are not retried',
  scale: { format: formatPercent, softMax: 1, max: 1 },
  lines: [['Quota left', 'teal', (row) => row.quotaLevel]],
}

/** A count in a bucket that is still filling looks like a drop. Leaving it out is worth a delay of up to this long. */
const LONGEST_WITHHELD_MS = 30_000

export function rateChartModel(
  { scale, lines, counts, sparse }: RateChart,
  { from, to, stepMs, times, rows }: Buckets,
): ChartModel {
  const withheld =
    counts && stepMs <= LONGEST_WITHHELD_MS && to > Date.now() && rows.slice(0, -1).some(Boolean) ? rows.length - 1 : -1
  const whenEmpty = counts ? 0 : null
  return {
    ...scale,
    from,
    // Each point stands at its bucket's start, so the axis ends at the last of them.
    to: times.length > 1 ? (times.at(-1) ?? to) : to,
    times,
    lines: lines
      .map(([label, colour, value]) => ({
        label,
        colour,
        values: rows.map((row, index) => (index === withheld ? null : row ? value(row) : whenEmpty)),
      }))
      .filter((line, index) => !sparse || index === 0 || line.values.some(Boolean)),
  }
}
