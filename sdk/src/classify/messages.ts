import type { Verdict } from './failure.ts'
import { textField } from './field.ts'

/** pg, mysql2, ioredis, Prisma, node-fetch and cockatiel report some trouble as an error that has only its text. */
const MESSAGES: [RegExp, Verdict][] = [
  [/^timeout exceeded when trying to connect$/, { errorClass: 'timeout', errorType: 'PoolTimeout' }],
  [
    /^(?:timeout expired|Connection terminated due to connection timeout)$/,
    { errorClass: 'timeout', errorType: 'ConnectionTimeout' },
  ],
  [
    /^(?:network timeout at: |Response timeout while trying to fetch |Operation timed out after \d)/,
    { errorClass: 'timeout', errorType: 'TimeoutError' },
  ],
  [/^(?:Query read timeout|Command timed out)$/, { errorClass: 'timeout', errorType: 'QueryTimeout' }],
  [
    /^(?:Connection terminated unexpectedly|Client has encountered a connection error|Connection is closed\.)/,
    { errorClass: 'transient', errorType: 'ConnectionLost' },
  ],
  [
    /^(?:Can't (?:add new command when connection is|write) in closed state|Stream isn't writeable)/,
    { errorClass: 'transient', errorType: 'ConnectionLost' },
  ],
  [
    /^(?:All sentinels are unreachable|None of startup nodes is available|Cluster isn't ready)|Can't reach database server/,
    { errorClass: 'transient', errorType: 'Unreachable' },
  ],
  [/^(?:No connections available|Queue limit reached)\.$/, { errorClass: 'transient', errorType: 'PoolFull' }],
]

export function messageVerdict(error: unknown): Verdict | undefined {
  const message = textField(error, 'message')?.slice(0, 1000)
  return message === undefined ? undefined : MESSAGES.find(([pattern]) => pattern.test(message))?.[1]
}
