import { applyOptions, NAME, rules } from '../check-options.ts'
import type { IdempotencyStore } from './store.ts'

interface IoRedis {
  defineCommand: unknown
  eval(script: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>
}
interface NodeRedis {
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>
}

/** A connected client of `ioredis` or `redis`. */
export type RedisClient = IoRedis | NodeRedis

export interface RedisStoreOptions {
  /** Put before every key. Default `idempotency:`. */
  prefix?: string | undefined
}

const RULES = rules<RedisStoreOptions>({ prefix: NAME })

const CLAIM = `
  redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
  return redis.call('GET', KEYS[1])`

const SETTLE = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  if ARGV[2] == '' then return redis.call('DEL', KEYS[1]) end
  return redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])`

/**
 * A store that several processes share, through your own client.
 *
 * @example
 * app.use(expressIdempotency({ scope, store: redisStore(new Redis(process.env.REDIS_URL)) }))
 */
export function redisStore(client: RedisClient, options?: RedisStoreOptions): IdempotencyStore {
  if (typeof client?.eval !== 'function') throw new TypeError('redisStore needs a client of ioredis or redis.')
  const { prefix } = applyOptions({ prefix: 'idempotency:' }, options, RULES)
  const run = (script: string, key: string, ...values: string[]): Promise<unknown> =>
    'defineCommand' in client
      ? client.eval(script, 1, prefix + key, ...values)
      : client.eval(script, { keys: [prefix + key], arguments: values })

  return {
    claim: async (key, value, ttlMs) => String(await run(CLAIM, key, value, String(ttlMs))),
    settle: async (key, claimed, value, ttlMs) => void (await run(SETTLE, key, claimed, value ?? '', String(ttlMs))),
  }
}
