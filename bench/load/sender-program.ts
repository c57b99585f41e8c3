// A program that `sendApart` starts.
import { once } from 'node:events'
import { sendAll } from './send.ts'
import { bodiesIn, type Spool } from './spool.ts'

process.send?.('ready')
const [{ url, spools, seconds }] = (await once(process, 'message')) as [
  { url: string; spools: Spool[]; seconds: number },
]
await sendAll(url, bodiesIn(spools), spools.flatMap(({ lengths }) => lengths).length / seconds)
