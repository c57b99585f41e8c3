import { basename } from 'node:path'
import type { AnyFunction } from './patch.ts'

const RETRY_LIBRARY = /[\\/]node_modules[\\/](?:(?:p-retry|cockatiel)[^\\/]*|retry)[\\/]/
/** Deep enough to get out of a stack of cockatiel policies. */
const DEEP = 16

const asCallSites = (_error: Error, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites

function framesAbove(entry: AnyFunction, limit: number): NodeJS.CallSite[] {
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

function isApplication(frame: NodeJS.CallSite): boolean {
  const file = frame.getFileName()
  return !!file && !file.startsWith('node:') && !RETRY_LIBRARY.test(file)
}

/**
 * The name of the function that called `entry`; for a nameless one, that of the work, or else its file and line.
 * Call it from `entry` itself, since every frame between them costs time.
 */
export function callerName(entry: AnyFunction, work: AnyFunction): string {
  // Each frame costs time, and the nearest is nearly always the one.
  const frame = framesAbove(entry, 1).find(isApplication) ?? framesAbove(entry, DEEP).find(isApplication)
  const name = frame?.getFunctionName() || work?.name
  if (name || !frame) return name || 'anonymous'
  return `${basename(frame.getFileName() ?? '').split('?')[0]}:${frame.getLineNumber()}`
}
