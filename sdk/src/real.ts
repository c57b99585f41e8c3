import { AsyncLocalStorage } from 'node:async_hooks'
import { performance } from 'node:perf_hooks'
import timers from 'node:timers'
import { shared } from './shared.ts'

/**
 * Timers and clocks as they were when the SDK first loaded. The SDK's own work uses these, so that an application's
 * fake clock or stub neither sees that work nor stops it. Waits that the application asked for use the globals.
 */
export const real = shared('real', () => ({
  setTimeout: timers.setTimeout,
  clearTimeout: timers.clearTimeout,
  setInterval: timers.setInterval,
  clearInterval: timers.clearInterval,
  setImmediate: timers.setImmediate,
  nextTick: process.nextTick,
  /** Monotonic, as `performance.now()`. */
  now: performance.now.bind(performance),
  timeOrigin: performance.timeOrigin,
  dateNow: Date.now,
  random: Math.random,
  /** Runs a function outside the caller's async context, so that a timer made there neither keeps nor joins it. */
  detached: AsyncLocalStorage.snapshot(),
}))
