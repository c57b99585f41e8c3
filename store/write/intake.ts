import type { Block } from './batch.ts'
import type { AttemptWriter } from './writer.ts'

/** Where a collector puts attempts before it acknowledges them. */
export interface Intake {
  /** Resolves once the attempts are on disk, which may be before they are in the tables. */
  accept(block: Block): Promise<void>
  /** Resolves once all that was accepted is in the tables or, given IDs, all that has any of them. */
  flush(ids?: readonly string[]): Promise<void>
  /** The same for all that started before a time in epoch ms. */
  flushBefore(time: number): Promise<void>
  close(): Promise<void>
}

/** For a server, where other processes must see a span as soon as it is acknowledged. */
export function directIntake(writer: AttemptWriter): Intake {
  const done = async (): Promise<void> => {}
  return { accept: (block) => writer.write([block]), flush: done, flushBefore: done, close: done }
}
