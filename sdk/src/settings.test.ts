import { afterEach, expect, test, vi } from 'vitest'
import { real } from './real.ts'
import { requestSetting } from './settings.ts'

afterEach(() => {
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
})

test('a setting that every request asks for follows the environment at once, and later within 100 ms', () => {
  const now = vi.spyOn(real, 'now').mockReturnValue(0)
  const read = requestSetting('RETRYLENS_EXAMPLE', String)
  for (let request = 0; request < 1000; request++) {
    vi.stubEnv('RETRYLENS_EXAMPLE', `${request}`)
    expect(read()).toBe(`${request}`)
  }
  vi.stubEnv('RETRYLENS_EXAMPLE', 'late')
  expect(read()).toBe('999')
  now.mockReturnValue(100)
  expect(read()).toBe('late')
})
