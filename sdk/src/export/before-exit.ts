/**
 * Calls `finish` when the process is about to end by itself; it returns whether it began any work. Work makes Node
 * emit `beforeExit` again, so that first event is kept from the application, whose handlers run as often as without us.
 * Returns how to stop.
 */
export function beforeExit(finish: () => boolean): () => void {
  let active = true
  let justWorked = false
  let withinEmit = false
  const beginsWork = (): boolean => {
    // Never twice running: an unreferenced timer that records attempts could hold the process for ever.
    justWorked = active && !justWorked && finish()
    return justWorked
  }

  const previous = process.emit
  const emit = function (this: unknown, ...event: unknown[]): boolean {
    if (event[0] !== 'beforeExit') return Reflect.apply(previous, this, event)
    if (beginsWork()) return true
    withinEmit = true
    try {
      return Reflect.apply(previous, this, event)
    } finally {
      withinEmit = false
    }
  } as typeof process.emit
  process.emit = emit

  // Libraries such as signal-exit put back a `process.emit` that they saved before ours.
  const listener = (): void => void (withinEmit || beginsWork())
  process.on('beforeExit', listener)

  return () => {
    active = false
    process.off('beforeExit', listener)
    if (process.emit === emit) process.emit = previous
  }
}
