import { expect, it } from 'vitest'
import { summarise } from '../load/measure.ts'
import { scoreScenarios } from './awkward.ts'
import { compare } from './detection.ts'

it('catches each outage as one incident with the right origin, in half the usual time, and pages for nothing else', async () => {
  const { builtIn, usual } = await compare(1, 7, 5)
  expect(builtIn).toMatchObject({
    healthyPages: 0,
    healthyQuotaPages: 0,
    asOneIncident: 5,
    rightOrigin: 5,
    strayIncidents: 0,
  })
  expect(summarise(builtIn.detectionMs).median).toBeLessThanOrEqual(
    summarise(usual.detectionMs.filter(Number.isFinite)).median / 2,
  )
})

it('never pages after recovery, and makes one incident of an outage, for young series and late spans too', async () => {
  const clean = { missed: 0, 'paged after recovery': 0, 'second incident': 0 }
  expect(await scoreScenarios(20)).toEqual({
    'young series': { ...clean, paged: 20 },
    'outage at start-up': { ...clean, paged: 20 },
    'late spans': { ...clean, paged: 0 },
    'hanging attempts': { ...clean, paged: 20 },
  })
}, 120_000)
