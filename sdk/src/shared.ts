/**
 * The thread's one value of this name. ESM, CommonJS and bundled copies of the SDK meet here, so what they share
 * must not rely on `instanceof` or `#private` fields.
 */
export function shared<T>(name: string, create: () => T): T {
  const host = globalThis as Record<symbol, Record<string, unknown> | undefined>
  const key = Symbol.for('retrylens.sdk.2')
  if (!host[key]) Object.defineProperty(host, key, { value: {}, configurable: true })
  const values = host[key] as Record<string, unknown>
  values[name] ??= create()
  return values[name] as T
}
