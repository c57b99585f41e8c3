import { expect, it } from 'vitest'
import { compare } from '../../bench/alerting/detection.ts'
import { summarise } from '../../bench/load/measure.ts'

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
