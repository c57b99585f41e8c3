/**
 * Which code sent a request. A call enters its retry loop from outside, whereas a retry begins inside it, so the two have
 * different stacks. The rounds of a poll and the jobs of a queue all have the same.
 */
import { executionAsyncResource } from 'node:async_hooks'
import { real } from '../real.ts'
import { framesAbove } from '../recorder/frames.ts'

/** Enough to get out of `fetch` and a client library. */
const MAX_FRAMES = 48
const TRANSPORT = /^node:|[\\/]node_modules[\\/]undici[\\/]/
const MAX_SAMPLES = 1000
const SAMPLES_PER_MS = 20 / 1000

export interface Site {
  /** How many functions were on the stack. */
  depth: number
  /** The same for one way through the code, whichever callback set it off. */
  id: string
  /** A timer's callback sent it, with no promise between. */
  isInTimer: boolean
}

/** How a request came after the failure of its twin. */
export interface Route {
  site: Site | undefined
  pausedMs: number
}

let samplesLeft = MAX_SAMPLES
let sampledAt = 0

export const isInTimer = (): boolean => executionAsyncResource().constructor?.name === 'Timeout'

export function currentSite(): Site {
  const stack = framesAbove(currentSite, MAX_FRAMES)
  const ours = stack[0]?.getFileName()
  const frames = stack.filter((frame) => {
    const file = frame.getFileName()
    return file && file !== ours && !frame.isAsync() && !TRANSPORT.test(file)
  })
  const positions = frames.slice(0, -1).map((frame) => frame.getPosition())
  return { depth: frames.length, id: positions.join(), isInTimer: isInTimer() }
}

/** Reading a stack costs about as much as recording a request, so healthy traffic may do it only now and then. */
export function sampleSite(): Site | undefined {
  const now = real.now()
  samplesLeft = Math.min(MAX_SAMPLES, samplesLeft + (now - sampledAt) * SAMPLES_PER_MS)
  sampledAt = now
  if (samplesLeft < 1) return undefined
  samplesLeft--
  return currentSite()
}
