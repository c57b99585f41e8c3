import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Snapshot } from '../../alerting/evaluator.ts'
import type { Rule } from '../../alerting/rules.ts'
import type { Backtest } from '../../alerting/schema.ts'
import { signalOf } from '../../alerting/signals/index.ts'
import type { Range } from '../../model/range.ts'
import type { Series } from '../../model/series.ts'
import { ceilTo, toRfc3339 } from '../../model/time.ts'

const CHART_POINTS = 360
export const CHART_SERIES = 10

/** Each series' worst value in each step of the chart. */
export class SignalChart {
  readonly #from: number
  readonly #stepMs: number
  readonly #length: number
  /** Turns "worse" into "greater". */
  readonly #sign: number
  readonly #series = new Map<string, { names: Series; values: Float64Array }>()

  constructor(rule: Rule, { from, to }: Range) {
    this.#from = from
    this.#stepMs = ceilTo(Math.max(1, (to - from) / CHART_POINTS), BUCKET_MS)
    this.#length = Math.ceil((to - from) / this.#stepMs)
    this.#sign = signalOf(rule.signal).direction
  }

  readonly note: Snapshot['onReading'] = ({ key, series: names }, time, { value }) => {
    let series = this.#series.get(key)
    if (!series) {
      series = { names, values: new Float64Array(this.#length).fill(-Infinity) }
      this.#series.set(key, series)
    }
    const at = Math.ceil((time - this.#from) / this.#stepMs) - 1
    series.values[at] = Math.max(series.values[at] ?? -Infinity, value * this.#sign)
  }

  worst(): Backtest['series'] {
    // By the area under the curve: one unlucky attempt gives a quiet series the highest peak.
    const floor = this.#sign < 0 ? -1 : 0
    const area = (values: Float64Array): number =>
      values.reduce((sum, value) => sum + (Math.max(value, floor) - floor) ** 2, 0)
    const ranked = [...this.#series.values()].map((series) => ({ ...series, area: area(series.values) }))
    return ranked
      .sort((a, b) => b.area - a.area)
      .slice(0, CHART_SERIES)
      .map(({ names, values }) => ({
        ...names,
        points: Array.from(values, (value, at) => ({
          time: toRfc3339(this.#from + (at + 1) * this.#stepMs),
          value: value === -Infinity ? null : value * this.#sign,
        })),
      }))
  }
}
