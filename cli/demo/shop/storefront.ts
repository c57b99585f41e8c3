import pRetry from 'p-retry'
import { sendOrThrow } from './client.ts'
import { WITH_JITTER, WITHOUT_JITTER } from './retry-options.ts'
import { serve } from './server.ts'

serve(async (order, requestId) => {
  await pRetry(() => sendOrThrow('GET', `http://catalog/products/${order}`, requestId), WITH_JITTER)
  await pRetry(() => sendOrThrow('PUT', `http://checkout/orders/${order}`, requestId), WITHOUT_JITTER)
})
