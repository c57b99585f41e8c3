import type { VNode } from 'preact'
import { formatPercent } from '../../../model/numbers.ts'

const [WIDTH, HEIGHT] = [120, 26]
/** A series that hardly retries must look flat. */
const LOWEST_CEILING = 0.1

export function Sparkline({ rates }: { rates: (number | null)[] }): VNode {
  const peak = Math.max(0, ...rates.map((rate) => rate ?? 0))
  const steps = rates.map((rate, at) => {
    if (rate === null) return ''
    const x = (at / Math.max(1, rates.length - 1)) * (WIDTH - 4) + 2
    const y = HEIGHT - 2 - (rate / Math.max(peak, LOWEST_CEILING)) * (HEIGHT - 4)
    const point = `${x.toFixed(1)} ${y.toFixed(1)}`
    // The first step of a run is a dash, so that a lone one shows.
    return rates[at - 1] == null ? `M${point}m-3 0h3` : `L${point}`
  })
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img">
      <title>Retry rate, at most {formatPercent(peak)}</title>
      <path class="baseline" d={`M0 ${HEIGHT - 0.5}h${WIDTH}`} />
      <path d={steps.join('')} />
    </svg>
  )
}
