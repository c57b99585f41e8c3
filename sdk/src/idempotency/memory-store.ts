import { applyOptions, COUNT, rules } from '../check-options.ts'
import type { IdempotencyStore } from './store.ts'

export interface MemoryStoreOptions {
  /** Default 100,000. */
  maxKeys?: number | undefined
  /** No new key is taken once the stored responses add up to this. Default 128 MiB. */
  maxBytes?: number | undefined
}

const RULES = rules<MemoryStoreOptions>({ maxKeys: COUNT, maxBytes: COUNT })
/** Pauses between sweeps grow with the store, so that sweeping stays a small share of the time. */
const KEYS_PER_PAUSE_MS = 100

/**
 * A store for one process. When it is full it refuses new keys: evicting a live one would let a request run twice.
 *
 * @example
 * app.use(honoIdempotency({ scope, store: memoryStore({ maxKeys: 500_000 }) }))
 */
export function memoryStore(options?: MemoryStoreOptions): IdempotencyStore {
  const { maxKeys, maxBytes } = applyOptions({ maxKeys: 100_000, maxBytes: 128 * 2 ** 20 }, options, RULES)
  const entries = new Map<string, { value: string; expiresAt: number }>()
  let bytes = 0
  let sweptAt = Number.NEGATIVE_INFINITY

  function remove(key: string): void {
    bytes -= entries.get(key)?.value.length ?? 0
    entries.delete(key)
  }

  function put(key: string, value: string, ttlMs: number): void {
    entries.set(key, { value, expiresAt: performance.now() + ttlMs })
    bytes += value.length
  }

  function sweep(now: number): void {
    if (now - sweptAt < entries.size / KEYS_PER_PAUSE_MS) return
    sweptAt = now
    for (const [key, { expiresAt }] of entries) if (expiresAt <= now) remove(key)
  }

  return {
    async claim(key, value, ttlMs) {
      const now = performance.now()
      const held = entries.get(key)
      if (held && held.expiresAt > now) return held.value
      remove(key)
      sweep(now)
      if (entries.size >= maxKeys || bytes >= maxBytes) {
        throw new Error('the memory store is full; raise maxKeys or maxBytes, or shorten ttlMs')
      }
      put(key, value, ttlMs)
      return value
    },
    async settle(key, claimed, value, ttlMs) {
      if (entries.get(key)?.value !== claimed) return
      remove(key)
      if (value !== undefined) put(key, value, ttlMs)
    },
  }
}
