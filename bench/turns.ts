/** Compares the CPU time of two programs. bench/sdk/README.md explains the method. */
import { type ForkOptions, fork } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'

/** It sends its `Totals` when it is ready. Sent a number of milliseconds, it works that long and sends them again. */
export interface Program extends Pick<ForkOptions, 'cwd' | 'env' | 'execArgv'> {
  script: string
  words: string[]
}

export interface Totals {
  calls: number
  cpuMicros: number
}

export interface Plan {
  /** How many times both programs are started afresh. */
  pairs: number
  /** The CPU time that each process spends before it is measured, and while it is. */
  warmUpMs: number
  measureMs: number
}

export interface Comparison {
  /** CPU microseconds per call. */
  ours: number
  baseline: number
  ratio: number
  /** The ratio's standard error over the pairs. */
  error: number
}

export const QUICK_PLAN: Plan = { pairs: 1, warmUpMs: 20, measureMs: 20 }

const TURN_MS = 10
/**
 * Helper threads of the garbage collector spin while they wait for a core, and V8 would size each process's heap by its
 * own luck in timing. 16 MiB is what Node 20 grows the young generation to under load.
 */
const STEADY = ['--single-threaded-gc', '--min-semi-space-size=16', '--max-semi-space-size=16', '--no-memory-reducer']

interface Runner {
  /** All that the process has done, so work that it put off until after a turn, such as export, counts too. */
  totals: Totals
  turn(): Promise<void>
  stop(): Promise<void>
}

/** A library that was not hooked, or attempts that were shed, would look free. */
export function expectNoWarning(stderr: string): void {
  if (stderr.includes('RetrylensWarning')) throw new Error(`This is not a fair run: ${stderr}`)
}

async function startRunner({ script, words, execArgv = [], ...options }: Program): Promise<Runner> {
  const child = fork(script, words, { ...options, execArgv: [...STEADY, ...execArgv], silent: true })
  const stderr = child.stderr ? text(child.stderr) : Promise.resolve('')
  const answer = async (): Promise<Totals> => {
    const message = await Promise.race([once(child, 'message'), stderr])
    if (typeof message === 'string') throw new Error(`${script} ended early: ${message}`)
    return message[0]
  }
  const runner: Runner = {
    totals: await answer(),
    async turn() {
      child.send(TURN_MS)
      runner.totals = await answer()
    },
    async stop() {
      child.disconnect()
      expectNoWarning(await stderr)
    },
  }
  return runner
}

/** Gives turns until each has used this much CPU. Returns the microseconds per call of each. */
async function takeTurns(runners: Runner[], cpuMs: number): Promise<number[]> {
  const lanes = runners.map((runner) => ({ runner, before: runner.totals }))
  const since = (name: keyof Totals, { runner, before }: (typeof lanes)[number]): number =>
    runner.totals[name] - before[name]
  while (lanes.some((lane) => since('cpuMicros', lane) < cpuMs * 1000)) {
    for (const runner of runners) await runner.turn()
  }
  return lanes.map((lane) => since('cpuMicros', lane) / since('calls', lane))
}

export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length

/** The CPU microseconds per call of each program, for each time that they are started together. */
export async function measure(programs: Program[], plan: Plan): Promise<number[][]> {
  const rounds: number[][] = []
  while (rounds.length < plan.pairs) {
    const runners = await Promise.all(programs.map(startRunner))
    await Promise.all(runners.map((runner) => takeTurns([runner], plan.warmUpMs)))
    rounds.push(await takeTurns(runners, plan.measureMs))
    await Promise.all(runners.map((runner) => runner.stop()))
  }
  return rounds
}

export async function compare(ours: Program, baseline: Program, plan: Plan): Promise<Comparison> {
  const rounds = await measure([ours, baseline], plan)
  return comparisonOf(rounds.map(([ours = Number.NaN, baseline = Number.NaN]) => ({ ours, baseline })))
}

export function comparisonOf(pairs: Pick<Comparison, 'ours' | 'baseline'>[]): Comparison {
  const ratios = pairs.map((pair) => pair.ours / pair.baseline)
  const ratio = mean(ratios)
  return {
    ours: mean(pairs.map((pair) => pair.ours)),
    baseline: mean(pairs.map((pair) => pair.baseline)),
    ratio,
    error: Math.sqrt(mean(ratios.map((each) => (each - ratio) ** 2)) / (ratios.length - 1)),
  }
}
