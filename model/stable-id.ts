import { createHash } from 'node:crypto'

/** The same parts give the same ID in every process, so work that is done twice is stored once. */
export function stableId(...parts: (string | number)[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16)
}
