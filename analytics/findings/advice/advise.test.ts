import { expect, it } from 'vitest'
import { advise, type LibraryInUse } from './advise.ts'

const settingOf = (inUse: LibraryInUse[], remedy, amount?) => advise(inUse, remedy, amount).split('`')[1]

it('names the setting of the version in use', () => {
  expect(settingOf([['p-retry', '7.1.1']], 'protectWrites')).toMatch(/^shouldRetry: \(\{ error \}\)/)
  expect(settingOf([['p-retry', '6.2.1']], 'protectWrites')).toMatch(/^onFailedAttempt: \(error\)/)
  expect(settingOf([['async-retry', '1.3.3']], 'limit', 3)).toBe('retries: 2, forever: false')
  expect(settingOf([['ky', '1.14.3']], 'jitter')).toBe('retry: { jitter: true }')
})

it('names one for several versions only if it is the same for all', () => {
  const both: LibraryInUse[] = [
    ['p-retry', '6.2.1'],
    ['p-retry', '7.1.1'],
  ]
  expect(settingOf(both, 'jitter')).toBe('randomize: true')
  expect(settingOf(both, 'protectWrites')).toBeUndefined()
})

it.each([
  ['an unknown version', 'p-retry', '', 'jitter'],
  ['a major that came later', 'p-retry', '10.0.0', 'jitter'],
  ['a release before the setting', 'ky', '1.9.0', 'jitter'],
  ['a version that is no number', 'got', 'latest', 'jitter'],
  ['an unknown library', 'constructor', '1.0.0', 'jitter'],
  ['axios-retry on a TLS error', 'axios-retry', '4.5.0', 'stopOnPermanent'],
  ['gaxios on a network error', 'gaxios', '7.3.1', 'stopOnPermanent'],
  ['stripe, which always resends once', 'stripe', '23.4.0', 'limit'],
])('uses words alone for %s', (_case, name, version, remedy) => {
  expect(advise([[name, version]], remedy, 1)).toBe(advise([], remedy, 1))
})
