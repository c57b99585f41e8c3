/** At most this many frames of ours, and of async context, stand between a caller and the work that we wrap. */
const OUR_FRAMES = 8

/** As `Error` is under --frozen-intrinsics. */
let isReadOnly = false

/**
 * A stack keeps only its top ten frames, so ours would push out the application's. This makes room for them until
 * `restoreFrames`, which takes the result and must run before control returns to the caller.
 */
export function allowFrames(frames = OUR_FRAMES): number | undefined {
  const limit = Error.stackTraceLimit
  if (isReadOnly || !(limit > 0)) return undefined
  try {
    // Several times faster than `Reflect.set`, which would fail quietly.
    Error.stackTraceLimit = limit + frames
    return limit
  } catch {
    isReadOnly = true
    return undefined
  }
}

export function restoreFrames(limit: number | undefined, frames = OUR_FRAMES): void {
  // A limit that the work has set is the application's, and stays.
  if (limit !== undefined && Error.stackTraceLimit === limit + frames) Error.stackTraceLimit = limit
}

const asCallSites = (_error: Error, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites

/** The stack from the caller of `entry` outwards. */
export function framesAbove(entry: (...args: never[]) => unknown, limit: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error
  const holder: { stack?: unknown } = {}
  try {
    Error.prepareStackTrace = asCallSites
    try {
      Error.stackTraceLimit = limit
      Error.captureStackTrace(holder, entry)
      return Array.isArray(holder.stack) ? holder.stack : []
    } finally {
      Error.prepareStackTrace = prepareStackTrace
      Error.stackTraceLimit = stackTraceLimit
    }
  } catch {
    // `Error` is read-only, as under --frozen-intrinsics.
    return []
  }
}
