import type { Formatter } from '../../../model/numbers.ts'

/** The name of a `--chart-*` colour in the style sheet. */
export type ChartColour = 'blue' | 'green' | 'amber' | 'red' | 'violet' | 'teal' | 'grey'

export interface Line {
  label: string
  colour: ChartColour
  values: (number | null)[]
}

/** The lines of a chart differ in pattern as well as in colour. */
export function dashOf(index: number): number[] {
  return [[], [6, 3], [2, 3], [9, 3, 2, 3], [12, 5], [2, 2, 2, 6]][index % 6] ?? []
}

export interface Marker {
  time: number
  /** A character or two, drawn above the chart. */
  tag: string
  text: string
}

/** Stretches of time, shaded behind the lines. */
export interface Bands {
  label: string
  colour: ChartColour
  spans: { from: number; to: number }[]
}

export interface ChartModel {
  from: number
  to: number
  /** The start of each bucket, in epoch milliseconds. */
  times: number[]
  lines: Line[]
  format: Formatter
  /** For the axis, where `format` is too long. */
  formatAxis?: Formatter
  /** The axis starts here; 0 unless stated. */
  min?: number
  /** For shares that stay near `max`: the axis starts just under the lowest value. */
  fit?: boolean
  /** The axis reaches at least this far, so that noise does not fill the chart. */
  softMax?: number
  max?: number
  wholeNumbers?: boolean
  threshold?: number
  markers?: Marker[]
  bands?: Bands
}
