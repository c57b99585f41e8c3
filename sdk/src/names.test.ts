import fc from 'fast-check'
import { expect, test } from 'vitest'
import { requestNames } from './names.ts'

const operationOf = (path: string, method?: string) => requestNames(method, path, 'http://a.example').operation

test.each([
  ['/', '/'],
  ['/v1/users/42/orders?token=secret#top', '/v1/users/{id}/orders'],
  ['/orders/3f2b8c1e-9d4a-4c6b-8e1f-2a3b4c5d6e7f', '/orders/{id}'],
  ['/v1/payment_intents/pi_3MtwBwLkdIwHu7ix28a3tqPa/confirm', '/v1/payment_intents/{id}/confirm'],
  ['/customers/cus_NffrFeUfNVxHib', '/customers/{id}'],
  ['/users/ada@example.com', '/users/{id}'],
  ['/users/alice/orders', '/users/{id}/orders'],
  ['/users/me', '/users/me'],
  ['/users/forgot-password', '/users/forgot-password'],
  ['/v1/customers/search', '/v1/customers/search'],
  ['/repos/nodejs/undici/pulls', '/repos/{id}/{id}/pulls'],
  ['/api/v10/webhooks/1/plain-letters', '/api/v10/webhooks/{id}/{id}'],
  ['/blobs/deadbeefcafe', '/blobs/{id}'],
  ['/v2beta1/jobs/17:cancel', '/v2beta1/jobs/{id}:cancel'],
  ['/bot123:AAHdqTcvCH1vGWJxfSeo/sendMessage', '/{id}/sendMessage'],
  ['/.well-known/openid-configuration', '/.well-known/openid-configuration'],
  ['/g/h/i/j/k/l/m/n/o/p', '/g/h/i/j/k/l/m/n/*'],
])('%s is named %s', (path, name) => expect(operationOf(path)).toBe(`GET ${name}`))

const word = (number: number) => `w${[...String(number)].map((digit) => 'ghijklmnop'[digit]).join('')}`
const namesAt = (host: string, count: number, path: (value: string) => string) =>
  Array.from({ length: count }, (_, index) => requestNames('GET', path(word(index)), `http://${host}`).operation)

test('a thousand users are one operation', () => {
  expect(new Set(namesAt('people', 1000, (name) => `/users/${name}`))).toEqual(new Set(['GET /users/{id}']))
})

test('a segment with many values becomes an ID, at that host alone, and its routes stay', () => {
  const names = namesAt('shop', 1000, (slug) => `/products/${slug}/price`)
  expect(new Set(names.slice(30))).toEqual(new Set(['GET /products/{id}/price']))
  expect(requestNames('GET', 'http://shop/products/wg/price').operation).toBe('GET /products/{id}/price')
  expect(requestNames('GET', 'http://shop/products/search').operation).toBe('GET /products/search')
  expect(requestNames('GET', 'http://other/products/teapot').operation).toBe('GET /products/teapot')
})

test.each([
  ['/api/', 280],
  ['/v1/', 280],
  ['/repos/a/b/', 90],
  ['/settings/', 30],
])('%s may be followed by %i routes', (prefix, count) => {
  expect(new Set(namesAt('large', count, (route) => prefix + route)).size).toBe(count)
})

test('what has been learned outlasts more routes than can be remembered', () => {
  namesAt('kept', 40, (slug) => `/articles/${slug}`)
  for (let host = 0; host < 3000; host++) {
    expect(requestNames('purge', `http://h${host}/a/${host}/b`).operation).toBe('PURGE /a/{id}/b')
  }
  expect(requestNames('GET', 'http://kept/articles/fresh').operation).toBe('GET /articles/{id}')
})

test("values made of a route's words are bounded too", () => {
  expect(new Set(namesAt('words', 2000, (slug) => `/posts/new-${slug}`)).size).toBeLessThanOrEqual(302)
})

test('names hold no credentials, and any text gives a short one', () => {
  expect(requestNames('post', 'https://user:pw@api.example.com:8443/charges?sig=1')).toEqual({
    dependency: 'api.example.com:8443',
    operation: 'POST /charges',
  })
  expect(requestNames('GET', 'data:text/plain,secret').operation).toBe('GET /')
  expect(operationOf(`/${'aB'.repeat(1e6)}`)).toBe('GET /{id}')
  const isShort = (url: string) => requestNames('GET', url).operation.length < 700
  fc.assert(fc.property(fc.oneof(fc.webUrl({ size: 'large' }), fc.string()), isShort), { seed: 1 })
})

test('a URL as text is named as it is once parsed', () => {
  const origins = ['http://a.example', 'https://A.example:443', 'http://0x7f.1:81', 'http://u:p@b.example']
  const piece = fc.constantFrom(
    '/',
    '/',
    '/users',
    '/17',
    '.',
    '..',
    '%2e',
    ':cancel',
    '@',
    '\\',
    ' ',
    '\t',
    '?',
    '#',
    'é',
  )
  const paths = fc.array(piece, { maxLength: 20, size: 'max' }).map((pieces) => `/v1${pieces.join('')}`)
  const agrees = (origin: string, path: string) => {
    const parsed = requestNames('GET', new URL(origin + path))
    expect(requestNames('GET', origin + path)).toEqual(parsed)
    expect(requestNames('GET', path, origin)).toEqual(parsed)
  }
  fc.assert(fc.property(fc.constantFrom(...origins), paths, agrees), { seed: 1, numRuns: 2000 })
})
