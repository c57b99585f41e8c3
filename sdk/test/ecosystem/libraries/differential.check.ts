import { describe } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { testWithAndWithout } from '../../libraries/differential.ts'
import { startRedis } from '../../redis.ts'

const redisServer = outsideProgram('redis-server')

describe.skipIf(!redisServer)('with Redis at hand', () => {
  testWithAndWithout(new URL('clients.cjs', import.meta.url), async ({ onTestFinished }) => {
    const { socket, stop } = await startRedis(redisServer as string)
    onTestFinished(stop)
    return { REDIS: socket }
  })
})
