import pRetry from 'p-retry'
import { sendOrThrow } from './client.ts'
import { WITH_JITTER, WITHOUT_JITTER } from './retry-options.ts'
import { serve } from './server.ts'

serve(async (order, requestId) => {
  await pRetry(() => sendOrThrow('PUT', `http://inventory/reservations/${order}`, requestId), WITH_JITTER)
  await pRetry(() => sendOrThrow('POST', 'http://payments/charges', requestId), WITHOUT_JITTER)
})
