// A process of its own, so that no reading is timed from an event loop that is busy sending.
import { once } from 'node:events'
import { sendAll } from '../load/send.ts'
import { bodiesIn, type Spool } from '../load/spool.ts'

process.send?.('ready')
const [{ url, spools, seconds }] = (await once(process, 'message')) as [
  { url: string; spools: Spool[]; seconds: number },
]
await sendAll(url, bodiesIn(spools), spools.flatMap(({ lengths }) => lengths).length / seconds)
