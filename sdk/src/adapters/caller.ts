import { basename } from 'node:path'
import { framesAbove } from '../recorder/frames.ts'
import type { AnyFunction } from './patch.ts'

const RETRY_LIBRARY = /[\\/]node_modules[\\/](?:(?:p-retry|cockatiel)[^\\/]*|retry)[\\/]/
/** Deep enough to get out of a stack of cockatiel policies. */
const DEEP = 16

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
