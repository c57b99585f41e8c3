import { setTimeout as sleep } from 'node:timers/promises'
import { send } from './client.ts'
import { serve } from './server.ts'

// No library takes part in this loop, so its calls are inferred from the requests.
serve(async (invoice, requestId) => {
  for (let attempt = 1; ; attempt++) {
    const { statusCode, headers } = await send('GET', `http://payments/settlements/${invoice}`, requestId)
    if (statusCode === 200) return
    if (attempt === 3) throw new Error(`payments answered ${statusCode}`)
    await sleep(1000 * Number(headers['retry-after'] ?? 0) + 100 * 2 ** attempt * (0.5 + Math.random()))
  }
})
