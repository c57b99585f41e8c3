// The tutorial's app. It knows nothing of Retrylens.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'

// Stands in for a payments provider.
const payments = createServer((_, response) => response.writeHead(existsSync('payments-down') ? 503 : 200).end())
await once(payments.listen(0, '127.0.0.1'), 'listening')

async function charge() {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(`http://127.0.0.1:${payments.address().port}/charges`, { method: 'POST' })
    if (response.ok || attempt === 3) return response.ok
    await sleep(50 * attempt)
  }
}

const shop = createServer(async (_, response) => {
  if (await charge()) response.end('paid\n')
  else response.writeHead(502).end('not paid\n')
})
await once(shop.listen(process.env.PORT ?? 3000, '127.0.0.1'), 'listening')
console.log(`The shop is at http://127.0.0.1:${shop.address().port}`)
