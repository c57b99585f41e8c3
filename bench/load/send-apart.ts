import { fork } from 'node:child_process'
import { once } from 'node:events'
import type { Spool } from './spool.ts'

/**
 * Readies a process of its own to send, so that nothing is timed from an event loop that is busy sending. The result
 * sends the bodies: spread over so many seconds, or else as fast as they are taken.
 */
export async function sendApart(url: string, spools: Spool[]): Promise<(seconds?: number) => Promise<unknown>> {
  const sender = fork(new URL('sender-program.ts', import.meta.url))
  const sent = once(sender, 'exit').then(([code]) => code === 0 || Promise.reject(new Error('The sender failed.')))
  await Promise.race([once(sender, 'message'), sent])
  return (seconds = 0) => {
    sender.send({ url, spools, seconds })
    return sent
  }
}
