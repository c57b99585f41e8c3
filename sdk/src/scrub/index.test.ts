import fc from 'fast-check'
import { expect, test } from 'vitest'
import { scrubMessage, scrubName } from './index.ts'

test.each([
  'GET https://user:S3CRET@host/x failed',
  'postgres://app:p@S3CRET@db:5432/shop',
  'redis://:ab/S3CRET@cache',
  'https://host/x?a=1&sig=S3CRET',
  'https://host/cb#access_token=S3CRET',
  'sent Bearer S3CRET',
  'Authorization: Basic S3CRET==',
  '{"authorization":"Token S3CRET"}',
  String.raw`body: "{\"password\":\"my S3CRET\"}"`,
  "{ client_secret: 'a S3CRET' }",
  'Server=db;Pwd=S3CRET;',
  'Authorization: Bot S3CRET',
  'Proxy-Authorization: AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host, X=S3CRET',
  'authorization: Digest username="ada", response="S3CRET"',
  String.raw`{"Authorization":"Digest username=\"ada\", response=\"S3CRET\""}`,
  String.raw`"{\"authorization\":\"SSWS S3CRET\"}"`,
  "{ authorization: [ 'Bot S3CRET' ] }",
  'POST https://chat.example/api/v10/webhooks/1/S3CRET failed',
  'Max retries exceeded with url: /v1/keys/S3CRET (Caused by a reset)',
  "No user S3CRET.o'neil+tag@mail.example.org",
  'No user ada@S3CRET.example',
  'to=S3CRET%40example.com',
  "Duplicate entry 'S3CRET' for key 'users.name'",
  'E11000 duplicate key error collection: a.b index: name_1 dup key: { name: "S3CRET" }',
  'Key (name)=(S3CRET) already exists.',
  'Key (lower(name))=(S3CRET) already exists.',
  'Failing row contains (1, S3CRET, null).',
  "[ 'Authorization', 'Bot S3CRET' ]",
  'Headers.append: "Bot a\nS3CRET" is an invalid header value.',
  'Metadata string value "Token S3CRET\n" contains illegal characters',
  'Bot S3CRET\n is not a legal HTTP header value',
  'Incorrect API key provided: abcdefS3CRET. You can find yours online',
  'invalid token "abcdef123456.S3CRET"',
  '<wsse:Password>S3CRET</wsse:Password>',
  'next https%3A%2F%2Fhost%2Fcb%3Fcode%3DS3CRET',
  'GET api.example.com:8443/keys/S3CRET failed',
  'x-api-key: S3CRET',
  'Cookie: a=1; sid=S3CRET',
  'Invalid API Key provided: sk_live_S3CRET1234',
  'key sk-proj-S3CRET1234567',
  'jwt eyJhbGciOiJIUzI1.S3CRET.c2ln',
  'https://hooks.slack.com/services/T0/B0/S3CRET',
  '-----BEGIN RSA PRIVATE KEY-----\nS3CRET\n-----END RSA PRIVATE KEY-----',
  `${'x'.repeat(1000)} https://user:S3CRET${'y'.repeat(100)}@host`,
])('hides the secret in %#', (text) => {
  expect(scrubMessage(text)).not.toContain('S3CRET')
})

test.each([
  'connect ECONNREFUSED 127.0.0.1:5432',
  'Request failed with status code 503: GET https://api.example.com:8443/users/me',
  'Unexpected token < in JSON at position 0',
  'Cannot use p-retry@7.1.1 with text/html, HTTP/1.1 or 1/2',
  'Authorization failed',
  '{"missing":"authorization","status":401}',
  'The token authentication failed, and its signature 2026-01-02 is old',
  'GET https://a.example/v1/orders/search.',
  'Basic authentication is required',
  'The security token included in the request is expired',
  '<script>alert(1)</script> <!channel>',
])('leaves alone: %s', (text) => {
  expect(scrubMessage(text)).toBe(text)
})

test.each(['auth-token:443', 'sk-inventory-service', 'bearer check', 'cookie:refresh'])(
  'leaves the name %s alone',
  (name) => {
    expect(scrubName(name)).toBe(name)
  },
)

test.each([
  ['GET http://a.example/keys/k7Qz9/usage: 503', '', undefined, 'GET http://a.example/keys/{id}/usage: 503'],
  ['Cannot GET /users/alice.', '', undefined, 'Cannot GET /users/{id}.'],
  ['Cannot GET /shop/teapot/price', 'GET /shop/{id}/price', undefined, 'Cannot GET /shop/{id}/price'],
  ['Cannot GET /cart/items', 'GET /shop/{id}', undefined, 'Cannot GET /cart/items'],
  ['Key k7Qz9 is revoked', 'GET /keys/{id}', 'https://a.example/keys/k7Qz9', 'Key {id} is revoked'],
  ['No user "Ada King"', 'GET /users/{id}', '/users/Ada%20King', 'No user "{id}"'],
  ['k7Qz9 is invalid', 'GET /maps', '/maps?key=k7Qz9&mode=invalid', '{id} is invalid'],
  ['503 from db:5432', 'GET /a/{id}/{id}', '/a/503/5432', '503 from db:5432'],
  ['{"authorization":"Bot a","status":401}', '', undefined, '{"authorization":[redacted],"status":401}'],
])('%s, of %s at %s, becomes %s', (text, operation, url, clean) => {
  expect(scrubMessage(text, operation, url)).toBe(clean)
})

test('a name loses an e-mail address', () => {
  expect(scrubName('notify ada@example.com')).toBe('notify [redacted]')
})

test('a path that the SDK has scrubbed passes the collector unchanged', () => {
  const part = fc.constantFrom(
    '/users',
    '/alice',
    '/17',
    '/a@b.example',
    ':cancel',
    '/',
    '?key=1',
    ' ',
    '.',
    'http://h',
  )
  const isStable = (parts: string[]) => {
    const once = scrubMessage(parts.join(''))
    expect(scrubMessage(once)).toBe(once)
  }
  fc.assert(fc.property(fc.array(part), isStable), { seed: 1, numRuns: 1000 })
})

test('any text gives a short, well-formed one', () => {
  const piece = fc.constantFrom('a', '@', '/', '://', '"', '\\', 'token=', 'authorization:', '😀', ' ', '.', 'Key (')
  const isShort = (pieces: string[]) => {
    const clean = scrubMessage(pieces.join('').repeat(3000))
    return clean.length <= 1024 && clean.isWellFormed()
  }
  fc.assert(fc.property(fc.array(piece, { maxLength: 4 }), isShort), { seed: 1 })
})
