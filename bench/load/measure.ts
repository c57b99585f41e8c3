import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

const TICKS_PER_SECOND = 100

/** User and system time of a process or of one thread, from its folder in /proc. Linux only. */
export function cpuSeconds(procPath: string): number {
  const fields = readFileSync(`/proc/${procPath}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ')
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND
}

export function memoryMib(pid: number, kind: 'VmHWM' | 'VmRSS'): number {
  return Number(new RegExp(`${kind}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024
}

/** Waits until background work, such as merging, has died down. */
export async function untilQuiet(cpu: () => number): Promise<void> {
  for (let before = Number.NEGATIVE_INFINITY, waits = 0; cpu() - before > 0.1 && waits < 300; waits++) {
    before = cpu()
    await sleep(1000)
  }
}

export interface Timing {
  median: number
  p95: number
}

export async function elapsed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now()
  await work()
  return performance.now() - began
}

type Run = (run: number) => Promise<unknown>

/** The median milliseconds of several runs, after one to warm up. */
export async function timed(runs: number, work: Run): Promise<number> {
  return (await timedInTurn(runs, { work })).work
}

/** The same for rivals. They take turns, so that a slow spell of the machine falls on all. */
export async function timedInTurn<Name extends string>(
  runs: number,
  rivals: Record<Name, Run>,
): Promise<Record<Name, number>> {
  const lanes = Object.entries<Run>(rivals).map(([name, work]) => ({ name, work, times: [] as number[] }))
  for (let run = 0; run <= runs; run++) for (const { work, times } of lanes) times.push(await elapsed(() => work(run)))
  return Object.fromEntries(lanes.map(({ name, times }) => [name, summarise(times.slice(1)).median])) as Record<
    Name,
    number
  >
}

export function summarise(times: number[]): Timing {
  const at = (share: number): number =>
    times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1] ?? Number.NaN
  return { median: at(0.5), p95: at(0.95) }
}

/** Three significant digits. */
export const figure = (value: number): number => Number(value.toPrecision(3))

export function printTable(head: string[], rows: (string | number)[][]): void {
  const line = (cells: (string | number)[]): string =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`
  console.log([line(head), line(head.map(() => '---')), ...rows.map(line), ''].join('\n'))
}
