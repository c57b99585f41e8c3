import { expect, it } from 'vitest'
import { runScenario, scoreScenarios } from './awkward.ts'

it('never pages after recovery, and makes one incident of an outage, for young series and late spans too', async () => {
  const clean = { missed: 0, 'paged after recovery': 0, 'second incident': 0 }
  expect(await scoreScenarios(20)).toEqual({
    'young series': { ...clean, paged: 20 },
    'outage at start-up': { ...clean, paged: 20 },
    'late spans': { ...clean, paged: 0 },
    'hanging attempts': { ...clean, paged: 20 },
  })
})

it("does not page when a quiet series' stretched window holds the last failure of a late outage", async () => {
  expect(await runScenario('late spans', 24)).toEqual({ incidents: 1, pages: 0, pagesAfterRecovery: 0 })
})
