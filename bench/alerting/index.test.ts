import { expect, it } from 'vitest'
import { scoreScenarios } from './awkward.ts'

it('never pages after recovery, and makes one incident of an outage, for young series and late spans too', async () => {
  const clean = { missed: 0, 'paged after recovery': 0, 'second incident': 0 }
  expect(await scoreScenarios(20)).toEqual({
    'young series': { ...clean, paged: 20 },
    'outage at start-up': { ...clean, paged: 20 },
    'late spans': { ...clean, paged: 0 },
    'hanging attempts': { ...clean, paged: 20 },
  })
})
