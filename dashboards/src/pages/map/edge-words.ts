import { formatCompact, formatMultiple, formatPercent } from '../../../../model/numbers.ts'

/** Such as `12/s`, in the shortest unit in which there is at least one. */
export function formatTraffic(attempts: number, overMs: number): string {
  const perSecond = (attempts * 1000) / overMs
  const [amount, unit] =
    perSecond >= 1 ? [perSecond, 's'] : perSecond >= 1 / 60 ? [perSecond * 60, 'min'] : [perSecond * 3600, 'h']
  return `${formatCompact(Number(amount.toPrecision(2)))}/${unit}`
}

/** An edge's label: its traffic, retry rate and amplification, and below them the product along its chain. */
export function labelOf(
  traffic: string,
  retryRate: number | null,
  amplification: number | null,
  product: number | null,
): { figures: string; product: string } {
  const isMultiplied = (product ?? 0) >= 1.1 * (amplification ?? 1)
  return {
    figures: [traffic, formatPercent(retryRate), formatMultiple(amplification)].join('\u00a0· '),
    product: isMultiplied ? `${formatMultiple(product)} in all` : '',
  }
}
