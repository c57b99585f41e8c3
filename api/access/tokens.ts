import { hash, timingSafeEqual } from 'node:crypto'

export interface Tokens {
  ingestToken?: string | undefined
  apiToken?: string | undefined
  readToken?: string | undefined
}

/** What a caller of the API may do. */
export type Access = 'full' | 'read'

export function sameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'))
}

export function needsToken({ apiToken, readToken }: Tokens): boolean {
  return apiToken !== undefined || readToken !== undefined
}

/** The access of the first token that `proves` accepts. */
export function accessBy({ apiToken, readToken }: Tokens, proves: (token: string) => boolean): Access | undefined {
  if (apiToken !== undefined && proves(apiToken)) return 'full'
  return readToken !== undefined && proves(readToken) ? 'read' : undefined
}
