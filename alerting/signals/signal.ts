import type { Formatter } from '../../model/numbers.ts'
import type { Column, Count, TimeSeries } from '../../model/time-series.ts'
import type { Normal } from '../normal.ts'

// The dashboard bundles this folder, so it imports nothing of the store, of Node or of the validator.

/** How far back a rule that ignores noise may reach to gather evidence on a quiet series. */
export const STRETCH_MS = 5 * 60_000

/** A value must come this far back from its threshold to count as healthy, so that hovering is one alert. */
export const HYSTERESIS = 0.2

/** What a rule asks of its signal. */
export interface Limits {
  threshold: number
  minAttempts: number
  ignoreNoise: boolean
}

/** The slots from `first` up to `end` of one series. No evidence is taken from before `earliest`. */
export interface Window {
  figures: TimeSeries
  first: number
  end: number
  earliest: number
  /** The series' normal, as it was before this slot. */
  normalBefore(slot: number): Normal | undefined
  /** Without an open alert, only a breach matters. */
  hasAlert: boolean
}

export interface Reading {
  /** `unwell` is too good to start an alert and too bad to end one. */
  verdict: 'breach' | 'unwell' | 'healthy'
  value: number
  /** The normal that the value is measured from, if it is. */
  normal?: Normal | undefined
  /** The newest attempts in the window are clearly healthy again. */
  easing?: boolean
}

/** All that is particular to one signal. */
export interface SignalDefinition<Name extends string = string> {
  name: Name
  /** Its name in a menu. */
  label: string
  /** How the title of an incident begins, if this is its gravest signal. */
  headline: string
  gravity: number
  /** Its built-in rule, which is also what a rule of this signal defaults to. */
  defaults: Limits & { severity: 'critical' | 'warning' }
  /** Why the built-in rule has its threshold. */
  reason: string
  unit: 'share' | 'calls'
  format: Formatter
  /** 1 if a greater value is worse, and -1 if a smaller one is. */
  direction: 1 | -1
  /** Whether its leading error is a permanent one. */
  aboutPermanentErrors?: boolean
  /** What it reads, beside attempts, errors and retries. */
  columns: readonly Column[]
  /** True of some bucket in every window that breaches the threshold. Other series are not read. */
  sign(threshold: number): { count: Count; shareAbove: number } | { quotaBelow: number }
  /** Undefined where the window says nothing about the signal. The window has attempts. */
  read(window: Window, limits: Limits): Reading | undefined
  /** The usual share that a value is added to, for a signal that measures a jump. */
  baseline?(normal: Normal): number
  /** A rule's condition in words, with `window` as a phrase such as `in 30s`. */
  condition(limits: Limits, window: string): string
  /** What is wrong, as a clause. */
  summary(value: number, threshold: number, baseline: number): string
}
