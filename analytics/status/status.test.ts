import { expect, test } from 'vitest'
import { DEFAULT_RETENTION } from '../../store/retention-periods.ts'
import { daysUntilFull, warningsOf } from './status.ts'

const use = { usedBytes: 10, freeBytes: 50, totalBytes: 100, growthBytesPerDay: 10 }
const kinds = (disk) =>
  warningsOf({
    disk: { ...use, maxBytes: null, daysUntilFull: null, ...disk },
    foldedServices: [],
    rollupLagSeconds: 0,
  }).map(({ kind }) => kind)

test('the disk fills only if neither retention nor the disk limit ends the growth first', () => {
  expect(daysUntilFull(use, DEFAULT_RETENTION)).toBe(5)
  expect(daysUntilFull({ ...use, growthBytesPerDay: 1 }, DEFAULT_RETENTION)).toBeNull()
  expect(daysUntilFull(use, { ...DEFAULT_RETENTION, maxDiskBytes: 40 })).toBeNull()
})

test('it warns a week before the disk fills, when it is nearly full, and when the limit cannot be kept', () => {
  expect(kinds({ daysUntilFull: 30 })).toEqual([])
  for (const disk of [{ daysUntilFull: 5 }, { freeBytes: 4 }, { maxBytes: 5 }]) expect(kinds(disk)).toEqual(['disk'])
})
