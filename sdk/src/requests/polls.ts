/**
 * A poll repeats its request after a failure, just as a retry does. It differs in repeating after a success too, with
 * the same pause and from the same code. Causes are not tracked in healthy traffic, so that shows only in the times of
 * recent requests, and in the stacks of a few.
 */
import { performance } from 'node:perf_hooks'
import type { Inbound } from '../recorder/index.ts'
import { isTracking, lastSleepMs } from './causes.ts'
import type { Content } from './content.ts'
import { hiddenSlot } from './hidden.ts'
import type { SentRequest } from './sent.ts'
import type { Site } from './sites.ts'

const MAX_URLS = 2000
const MAX_TIMES = 256
const MAX_HASHED = 512
/** Timers count whole milliseconds, so one can fire a little before its time. */
const EARLY_MS = 1.5
const LATE_MS = 15
/** Below this pause, one repeat after a success is as likely to be the caller's next job. */
const SHORT_PAUSE_MS = 20
const MIN_ROUNDS = 3
const MAX_LEAD = 16
const MAX_SITES = 64
const MIN_SAMPLES = 4
/** A pause that varies by more than this factor is no poll's. */
const MAX_JITTER = 3

const { nodeTiming } = performance

/** When one URL was asked for, other than after its own failure, and when it succeeded at the first try. */
export class History {
  starts: number[] | undefined = undefined
  successes: number[] | undefined = undefined
  /** Of the bodies of those successes. */
  checksums: number[] | undefined = undefined
  /** The sleep that most starts came out of while causes were tracked, and its lead over all others. */
  private commonSleepMs: number | undefined = undefined
  private lead = 0
  /** How long the event loop had been idle by the last success, and the lead of starts that came with no more of that. */
  private idleAtSuccess: number | undefined = undefined
  private eagerLead = 0
  private sites: Set<string> | undefined = undefined
  private count = 0

  /** Returns whether to sample its site: not for a URL's first request, and ever more rarely. */
  noteStart(time: number): boolean {
    this.starts = withValue(this.starts, time)
    if (this.idleAtSuccess !== undefined) {
      const step = nodeTiming.idleTime === this.idleAtSuccess ? 1 : -1
      this.eagerLead = Math.max(0, Math.min(MAX_LEAD, this.eagerLead + step))
    }
    if (isTracking()) this.noteSleep()
    return ++this.count > 1 && (this.count <= MIN_SAMPLES || Number.isInteger(Math.sqrt(this.count)))
  }

  noteSite(site: Site | undefined): void {
    if (!site) return
    this.sites ??= new Set()
    if (this.sites.size < MAX_SITES) this.sites.add(site.id)
  }

  /** False if the calls to this URL are known to begin in other code. */
  mayBeginAt(site: Site | undefined): boolean {
    return !site || !this.sites || this.sites.size === MAX_SITES || this.sites.has(site.id)
  }

  /** Whether its callers go straight on after a success, as a busy queue's jobs do. */
  get isEager(): boolean {
    return this.eagerLead >= MIN_ROUNDS
  }

  private noteSleep(): void {
    if (this.lead === 0) this.commonSleepMs = lastSleepMs()
    this.lead = Math.min(MAX_LEAD, this.lead + (this.commonSleepMs === lastSleepMs() ? 1 : -1))
  }

  noteSuccess(time: number, content: Content | undefined): void {
    this.successes = withValue(this.successes, time)
    // The first time round, a URL may be one of millions that never come again.
    if (this.count < 2) return
    this.idleAtSuccess = nodeTiming.idleTime
    if (content) this.checksums = withValue(this.checksums, content.checksum())
  }

  /** Whether its callers have been seen to sleep this long with no failure to make them. */
  callersSleep(ms: number): boolean {
    return this.commonSleepMs === ms && this.lead >= MIN_ROUNDS && (this.successes?.length ?? 0) >= MIN_ROUNDS
  }
}

/** Most URLs get only one value, and an empty array that is pushed to takes room for seventeen. */
function withValue(times: number[] | undefined, time: number): number[] {
  if (!times) return [time]
  if (times.push(time) >= 2 * MAX_TIMES) times.splice(0, MAX_TIMES)
  return times
}

/** FNV-1a, over the start of a text. */
function hashOf(text: string, seed: number): number {
  let hash = seed
  const end = Math.min(text.length, MAX_HASHED)
  for (let at = 0; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return hash
}

/** URLs that are asked for only once come and go, and must not push out those that repeat. */
class Histories {
  private readonly once = new Map<number, History>()
  private readonly repeated = new Map<number, History>()

  of(url: number): History {
    const known = this.repeated.get(url)
    if (known) return known
    const second = this.once.get(url)
    const home = second ? this.repeated : this.once
    if (home.size >= MAX_URLS) home.clear()
    const history = second ?? new History()
    home.set(url, history)
    if (second) this.once.delete(url)
    return history
  }
}

const ofProcess = new Histories()
const ofInbound = hiddenSlot<Histories>()

/** Work for one inbound request has histories of its own, so a busy URL does not pass for a polled one. */
export function historyOf({ method, origin, path }: SentRequest, inbound: Inbound | undefined): History {
  let histories = inbound ? ofInbound.get(inbound) : ofProcess
  if (!histories) {
    histories = new Histories()
    ofInbound.set(inbound as Inbound, histories)
  }
  // A number is much cheaper to look up and to keep than a new text. At most one URL in a million meets another's.
  return histories.of(hashOf(path, hashOf(origin, hashOf(method, 0))))
}

/** How many of `successes` were each followed by a start of its own, between `from` and `to` ms later. */
function followed(successes: number[], starts: number[], from: number, to: number): number {
  let count = 0
  let next = 0
  for (const success of successes) {
    while ((starts[next] ?? Number.POSITIVE_INFINITY) < success + from) next++
    if ((starts[next] ?? Number.POSITIVE_INFINITY) > success + to) continue
    count++
    next++
  }
  return count
}

export interface Repeat {
  site: Site | undefined
  /** When the request that failed was sent. */
  startedAt: number
  /** The pause after its failure: as timers were set, and in all. */
  pausedMs: number
  measuredMs: number
  /** Undefined without a body. */
  checksum: number | undefined
}

/** Whether a URL's only caller has paused about this long after each success. Its pause may vary at random. */
function keepsRhythm({ starts = [], successes = [] }: History, { startedAt, pausedMs, measuredMs }: Repeat): boolean {
  const rounds = Math.min(successes.length, starts.length - 1, MAX_LEAD)
  const gaps = successes.slice(-rounds).map((success, at) => (starts.at(at - rounds) ?? 0) - success)
  if (rounds < 1 || pausedMs < SHORT_PAUSE_MS || startedAt < (starts.at(-1) ?? 0)) return false
  const shortest = Math.min(...gaps)
  // A stalled process makes a few gaps longer.
  const usual = gaps.filter((gap) => gap <= shortest * MAX_JITTER)
  const longest = Math.max(...usual)
  const slack = Math.min(shortest / 4 + (longest - shortest), shortest / 2)
  return usual.length > rounds / 2 && measuredMs >= shortest - slack && pausedMs <= longest + slack
}

/** Whether most successes at a URL were followed by a request after this pause, and more often than by chance. */
function mostlyRepeats(
  { starts = [], successes: all = [] }: History,
  { startedAt, pausedMs, measuredMs }: Repeat,
): boolean {
  const from = Math.max(0, Math.min(pausedMs, measuredMs) - EARLY_MS)
  const to = measuredMs + (pausedMs < SHORT_PAUSE_MS ? LATE_MS / 3 : Math.max(LATE_MS, measuredMs / 2))
  const successes = all.filter((time) => time + from <= startedAt && time >= (starts[0] ?? 0)).slice(-64)
  const repeats = followed(successes, starts, from, to)
  // On a busy URL, some request follows after any pause. Pollers in step overlap, so this looks well before theirs.
  const earlier = Math.max(0, (3 * from) / 4 - (to - from))
  const byChance = followed(successes, starts, earlier, Math.min(from, earlier + to - from))
  return repeats >= MIN_ROUNDS && repeats - byChance >= successes.length * (from > 0 ? 0.6 : 0.9)
}

/** Whether a request that repeats a failed one would have come just so after a success. */
export function isPoll(history: History, repeat: Repeat): boolean {
  const { site, pausedMs, checksum } = repeat
  // A worker that posts one order after another repeats only the URL.
  if (checksum !== undefined && !history.checksums?.includes(checksum)) return false
  // With no timer between, the stack begins in the handler of the answer, and errors have their own.
  if (pausedMs === 0) return history.isEager || mostlyRepeats(history, repeat)
  if (!history.mayBeginAt(site)) return false
  return history.callersSleep(pausedMs) || keepsRhythm(history, repeat) || mostlyRepeats(history, repeat)
}
