import { expect, test } from 'vitest'
import { SeriesRegistry } from './series-registry.ts'

test("any sender's path segment with many values folds into {id}, and other names stay", () => {
  const service = new SeriesRegistry(1000, () => {}).service('production', 'shop')
  const named = (operation: string) => service.series('accounts', operation).operation
  const names = Array.from({ length: 2000 }, (_, user) => named(`GET /users/u${user}/orders`))
  expect(new Set(names.slice(30))).toEqual(new Set(['GET /users/{id}/orders']))
  for (const kept of ['GET /users/search', 'GET /orders/:id', 'GET /', 'charge']) expect(named(kept)).toBe(kept)
})
