import { expect, test } from 'vitest'
import { isIdempotentRequest } from './methods.ts'

test.each([
  ['get', undefined, true],
  ['PUT', {}, true],
  ['POST', {}, false],
  ['PATCH', { 'Idempotency-Key': '' }, false],
  ['POST', ['Idempotency-Key', 'k'], true],
  ['PATCH', new Headers({ 'if-match': '"v1"' }), true],
  ['PATCH', { 'if-match': '*' }, false],
  ['POST', [['If-None-Match', '*']], true],
  ['POST', { 'if-none-match': '"v1"' }, false],
])('%s with %j is idempotent: %s', (method, headers, safe) => expect(isIdempotentRequest(method, headers)).toBe(safe))
