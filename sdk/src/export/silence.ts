import { cpus } from 'node:os'

/** How long a wait that the application did not ask for allows a collector that says nothing. */
const SILENCE_MS = 750
/** With less idle time than this, processes are queueing for a CPU. */
const MIN_IDLE_SHARE = 0.1

export interface CpuTime {
  idle: number
  total: number
}

function readCpuTime(): CpuTime {
  const sum = { idle: 0, total: 0 }
  for (const { times } of cpus()) {
    sum.idle += times.idle
    sum.total += times.idle + times.user + times.nice + times.sys + times.irq
  }
  return sum
}

/** Tells when to stop waiting for a collector that has neither answered nor failed. */
export class Silence {
  private readonly cpuTime: () => CpuTime
  private silentMs = 0
  /** Read only once half of the time has passed, since that is slow with many cores. */
  private halfway: CpuTime | undefined

  constructor(cpuTime: () => CpuTime = readCpuTime) {
    this.cpuTime = cpuTime
  }

  reset(): void {
    this.silentMs = 0
    this.halfway = undefined
  }

  /** Adds time, and says whether that is too much. A collector on this machine may only be waiting for a CPU. */
  isTooLongAfter(elapsedMs: number, isLocal: boolean): boolean {
    this.silentMs += elapsedMs
    if (isLocal && this.silentMs >= SILENCE_MS / 2) this.halfway ??= this.cpuTime()
    if (this.silentMs < SILENCE_MS) return false
    if (!this.halfway) return true
    const [before, now] = [this.halfway, this.cpuTime()]
    this.halfway = now
    this.silentMs = SILENCE_MS / 2
    return now.idle - before.idle >= (now.total - before.total) * MIN_IDLE_SHARE
  }
}
