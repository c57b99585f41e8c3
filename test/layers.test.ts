import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { packagePath } from '../store/package-root.ts'

// The linter holds the direction of imports. What it cannot see is SQL.
test('only the store knows how attempts are deduplicated, rolled up and flushed', () => {
  const sources = ['alerting', 'analytics', 'api', 'server', 'cli'].flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true })
      .map((name) => `${folder}/${name}`)
      .filter((path) => path.endsWith('.ts') && !/\.test\.ts$|\/test\//.test(path)),
  )
  const leaks = sources.flatMap((path) => {
    const found = /\bFINAL\b|FROM attempts\b|\brollup_(10s|1m|1h)\b|\.intake\./.exec(
      readFileSync(packagePath(path), 'utf8'),
    )
    return found ? [`${path}: ${found[0]}`] : []
  })
  expect(sources.length).toBeGreaterThan(100)
  expect(leaks).toEqual([])
})
