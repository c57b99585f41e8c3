// A client that sends requests for as many milliseconds as its parent asks, and answers with its totals so far.
import { AsyncLocalStorage } from 'node:async_hooks'
import { createRequire } from 'node:module'
import clients from '../../sdk/test/libraries/clients.cjs'

const CONCURRENCY = 4
const [name, url, asyncContext] = process.argv.slice(2)
const bare = {
  fetch: () => (call) => fetch(`${url}/things/${call}`).then((response) => response.text()),
  'node:http': () => {
    // OpenTelemetry patches this module when it is required.
    const http = createRequire(import.meta.url)('node:http')
    return (call) => new Promise((done) => http.get(`${url}/things/${call}`, (got) => got.resume().on('end', done)))
  },
}
const send = await (bare[name] ?? clients[name])({ load: (library) => import(library), url })
const storage = new AsyncLocalStorage()
let calls = 0

async function sendFor(milliseconds) {
  const endsAt = performance.now() + milliseconds
  const inTurn = async () => {
    while (performance.now() < endsAt) await send(`ok-${calls++}`)
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, inTurn))
}

function report() {
  const { user, system } = process.cpuUsage()
  process.send({ calls, cpuMicros: user + system })
}

process.on('message', (milliseconds) =>
  (asyncContext === 'on' ? storage.run({}, sendFor, milliseconds) : sendFor(milliseconds)).then(report),
)
process.on('disconnect', () => process.exit())
report()
