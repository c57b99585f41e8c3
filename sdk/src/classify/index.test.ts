import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { ERROR_CLASSES } from '../attributes.ts'
import { classifyAbort, classifyError, classifyStatus, isFailedResponse } from './index.ts'

const coded = (code: string, more = {}) => Object.assign(new Error(code), { code, ...more })

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
})

test.each([
  ['transient', [500, 502, 503, 529]],
  ['timeout', [408, 504]],
  ['throttle', [429]],
  ['permanent', [400, 401, 403, 404, 409, 422, 501, 505]],
])('statuses that are %s', (errorClass, statuses) => {
  for (const statusCode of statuses) expect(classifyStatus(statusCode)).toMatchObject({ errorClass, statusCode })
})

test.each([
  [coded('ECONNRESET'), 'transient', false],
  [new TypeError('fetch failed', { cause: coded('UND_ERR_SOCKET') }), 'transient', false],
  [new Error('wrapped', { cause: new Error('twice', { cause: coded('ENOTFOUND') }) }), 'transient', true],
  [coded('ETIMEDOUT', { syscall: 'connect' }), 'timeout', true],
  [coded('ETIMEDOUT', { syscall: 'read' }), 'timeout', false],
  [new AggregateError([coded('ENETUNREACH', { syscall: 'connect' }), coded('ECONNREFUSED')]), 'transient', true],
  [new AggregateError([coded('ECONNREFUSED'), coded('ECONNRESET')]), 'transient', false],
  [new AggregateError([coded('ECONNREFUSED'), new Error('other')]), 'transient', false],
  [new TypeError('fetch failed', { cause: coded('CERT_HAS_EXPIRED') }), 'permanent', false],
  [coded('DEPTH_ZERO_SELF_SIGNED_CERT'), 'permanent', false],
  [coded('ERR_TLS_CERT_ALTNAME_INVALID'), 'permanent', false],
  [coded('UNABLE_TO_VERIFY_LEAF_SIGNATURE'), 'permanent', false],
  [coded('ERR_SSL_DECRYPTION_FAILED_OR_BAD_RECORD_MAC'), 'transient', false],
  [coded('EPROTO', { message: 'write EPROTO ssl3_read_bytes:sslv3 alert bad record mac' }), 'transient', false],
  [coded('ERR_SSL_WRONG_VERSION_NUMBER'), 'permanent', false],
  [coded('42601', { severity: 'ERROR' }), 'permanent', false],
  [coded('53200', { severity: 'ERROR' }), 'transient', false],
  [coded('57014', { message: 'canceling statement due to statement timeout' }), 'timeout', false],
  [coded('57014', { message: 'canceling statement due to user request' }), 'unknown', false],
  [coded('ER_PARSE_ERROR', { sqlState: '42000' }), 'permanent', false],
  [coded('ER_USER_LIMIT_REACHED', { sqlState: '42000' }), 'throttle', false],
  [Object.assign(new Error('unreachable'), { errorCode: 'P1001' }), 'transient', false],
  [coded('P2024'), 'timeout', false],
  [coded('P2002'), 'permanent', false],
  [coded('P2010', { meta: { code: '40001' } }), 'transient', false],
  [coded('40001'), 'transient', false],
  [coded('40P01'), 'transient', false],
  [coded('28P01'), 'permanent', false],
  [coded('ER_LOCK_DEADLOCK', { errno: 1213 }), 'transient', false],
  [new DOMException('late', 'TimeoutError'), 'timeout', false],
  [Object.assign(new Error('late'), { name: 'SequelizeConnectionAcquireTimeoutError' }), 'timeout', false],
  [Object.assign(new Error('deadlock'), { original: coded('40P01') }), 'transient', false],
  [new Error('network timeout at: http://shop/'), 'timeout', false],
  [new Error('Operation timed out after 50ms'), 'timeout', false],
  [new DOMException('stop', 'AbortError'), 'unknown', false],
  [new TypeError('x is not a function'), 'unknown', false],
  [Object.assign(new Error('Command failed'), { status: 1 }), 'unknown', false],
  ['text', 'unknown', false],
  [undefined, 'unknown', false],
])('%s is %s', (error, errorClass, neverApplied) => {
  expect(classifyError(error)).toMatchObject({ errorClass, neverApplied })
})

test.each([
  [{ 'Retry-After': '3' }, 3000],
  [{ 'retry-after': '1.5' }, 1500],
  [{ 'retry-after': '5, 5' }, 5000],
  [{ 'retry-after': 'Sun, 06 Nov 1994 08:49:37 GMT' }, 7000],
  [{ 'retry-after': 'Sunday, 06-Nov-94 08:49:37 GMT' }, 7000],
  [{ 'retry-after': 'Sun Nov  6 08:49:37 1994' }, 7000],
  [{ 'retry-after': 'Sun, 06 Nov 1994 08:00:00 GMT' }, 0],
  [{ 'retry-after': 'Sun, 06 Nov 1994 08:00:09 GMT', date: 'Sun, 06 Nov 1994 08:00:00 GMT' }, 9000],
  [{ 'retry-after': '2', 'retry-after-ms': '1250' }, 1250],
  [{ 'x-amz-retry-after': '800' }, 800],
  [{ 'retry-after': '9'.repeat(400) }, Number.MAX_SAFE_INTEGER],
  ...['soon', '-3', '1000abc', '', 'May 5', '1e3'].map((text) => [{ 'retry-after': text }, undefined]),
])('the hint in %j is %s', (headers, ms) => {
  vi.stubEnv('TZ', 'Asia/Tokyo')
  vi.useFakeTimers({ now: Date.UTC(1994, 10, 6, 8, 49, 30) })
  expect(classifyStatus(429, headers).retryAfterMs).toBe(ms)
})

test.each([
  ['Rate limited, retry after 20 s', 20_000],
  ['Please try again in 1m30.5s. Visit the docs.', 90_500],
  ['Please retry in 250ms', 250],
  ['Please retry after 2 minutes.', 120_000],
  ['Too Many Requests: retry after 7', 7000],
  ['Will not retry after 3 attempts', undefined],
  ['Will not retry after 3 more', undefined],
])('the hint in "%s" is %s', (text, ms) => expect(classifyError(new Error(text)).retryAfterMs).toBe(ms))

test("reads RetryInfo in Google's JSON errors", () => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '1.5s' }]
  expect(classifyError({ response: { status: 429, data: { error: { details } } } }).retryAfterMs).toBe(1500)
})

test('only a response counts as a failed result', () => {
  expect(isFailedResponse(new Response('', { status: 404 }))).toBe(true)
  expect(isFailedResponse({ statusCode: 503, headers: {} })).toBe(true)
  expect(isFailedResponse(new Response(''))).toBe(false)
  expect(isFailedResponse({ id: 7, status: 500 })).toBe(false)
})

test('nothing makes it throw', () => {
  const cycle = new AggregateError([], 'cycle')
  cycle.cause = cycle
  cycle.errors = Array(1000).fill(cycle)
  const revoked = Proxy.revocable({}, {})
  revoked.revoke()
  const throwing = () => {
    throw new Error('no')
  }
  const odd = [cycle, revoked.proxy, { errors: revoked.proxy }, Symbol('s'), { code: 14, metadata: { get: throwing } }]
  const shaped = fc.dictionary(
    fc.constantFrom('code', 'status', 'cause', 'errors', 'response', 'headers', 'name', 'message', 'details'),
    fc.anything({ withBigInt: true, withNullPrototype: true }),
  )
  const survives = (error: unknown) => {
    expect(ERROR_CLASSES).toContain(classifyError(error).errorClass)
    expect(isFailedResponse(error)).toBeTypeOf('boolean')
  }
  odd.forEach(survives)
  fc.assert(fc.property(shaped, survives), { seed: 1, numRuns: 500 })
})

test.each([
  [{ 'retry-after': '60' }, undefined, 'throttle'],
  [{ 'x-ratelimit-remaining': '0' }, undefined, 'throttle'],
  [{}, { message: 'You have exceeded a secondary rate limit.' }, 'throttle'],
  [{}, { error: { errors: [{ reason: 'userRateLimitExceeded' }] } }, 'throttle'],
  [{}, { error: { errors: [{ reason: 'dailyLimitExceeded' }] } }, 'permanent'],
  [{ 'x-ratelimit-remaining': '4999' }, { message: 'Forbidden' }, 'permanent'],
])('a 403 with %j and %j is %s', (headers, body, errorClass) => {
  expect(classifyStatus(403, headers, body).errorClass).toBe(errorClass)
})

test("a deadline is a timeout, and a caller's own cancel is not", async () => {
  const abort = (reason?: unknown) => AbortSignal.abort(reason).reason
  const byTimer = await new Promise((resolve) => setTimeout(() => resolve(abort())))
  const classes = (...cases: [unknown, number][]) => cases.map((each) => classifyAbort(...each).errorClass)
  const late = new DOMException('late', 'TimeoutError')
  expect(new Set(classes([late, 5], ['timeout', 5], [new Error('Timed out'), 5], [byTimer, 3000]))).toEqual(
    new Set(['timeout']),
  )
  const byCaller = await new Promise((resolve) => setImmediate(() => resolve(abort())))
  expect(new Set(classes([byCaller, 3000], [byTimer, 50], ['user left', 3000], [undefined, 0]))).toEqual(
    new Set(['unknown']),
  )
})
