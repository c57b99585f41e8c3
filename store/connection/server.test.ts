import { expect, test } from 'vitest'
import { checkVersion } from './server.ts'

test('a ClickHouse that is too old is refused by its version', () => {
  for (const old of ['18.16.1', '25.12.1.649', '26.2.9.1', '9.1']) {
    expect(() => checkVersion(old)).toThrow(`This ClickHouse is version ${old}, and Retrylens needs 26.3 or later.`)
  }
  for (const recent of ['26.3.1.1', '26.10.2.5', '27.1.1.1']) expect(() => checkVersion(recent)).not.toThrow()
})
