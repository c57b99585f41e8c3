// A process of its own, so that no reading is timed from an event loop that is busy sending.
import { encodeProtobuf } from '../load/encode.ts'
import { mapped, sendAll } from '../load/send.ts'
import { spooled } from '../load/spool.ts'
import { live, traffic, USUAL } from '../load/traffic.ts'

const [url = '', spans] = process.argv.slice(2)
const shape = { ...USUAL, seed: 2, spans: Number(spans), timeAt: live, down: 'dependency-10.internal' }
const bodies = spooled(mapped(traffic(shape), encodeProtobuf))
process.send?.('sending')
await sendAll(url, bodies)
