import { HOUR_MS } from '../../model/time.ts'
import { summarise } from '../load/measure.ts'
import { scoreScenarios } from './awkward.ts'
import { measureCosts } from './cost.ts'
import { compare, type Score } from './detection.ts'

function row({ detectionMs, ...score }: Score): Record<string, number> {
  const caught = detectionMs.filter(Number.isFinite)
  return {
    'healthy: rate pages': score.healthyPages,
    'quota pages': score.healthyQuotaPages,
    warnings: score.healthyWarnings,
    caught: caught.length,
    'as one incident': score.asOneIncident,
    'right origin': score.rightOrigin,
    'stray incidents': score.strayIncidents,
    'median s': summarise(caught).median / 1000,
    'slowest s': Math.max(...caught) / 1000,
  }
}

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const [seeds, hours, outages] = quick ? [[1], 2, 1] : [[1, 2, 3], 24, 20]
  const rows: Record<string, Record<string, number>> = {}
  for (const seed of seeds) {
    const { builtIn, usual } = await compare(seed, hours, outages)
    rows[`seed ${seed}: built-in rules`] = row(builtIn)
    rows[`seed ${seed}: usual rule`] = row(usual)
  }
  console.log(
    `100 series: ${hours} healthy hours, and ${hours} hours with ${outages} outages. Times are of those caught.`,
  )
  console.table(rows)
  console.log(`One short outage in awkward circumstances, over ${quick ? 2 : 20} seeds. Each figure counts seeds.`)
  console.table(await scoreScenarios(quick ? 2 : 20))
  console.table(await (quick ? measureCosts(100, HOUR_MS) : measureCosts(5000)))
}
