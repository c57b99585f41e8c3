import { real } from '../real.ts'
import { warnOnce } from '../recorder/warn.ts'
import { setting } from '../settings.ts'

function checkedShare(share: number, description: string): number {
  if (share >= 0 && share <= 1) return share
  warnOnce('sampler', `${description} is not understood, so calls outside a trace keep their spans.`)
  return 1
}

const ratio = setting('OTEL_TRACES_SAMPLER_ARG', (text) =>
  checkedShare(Number(text || 1), `OTEL_TRACES_SAMPLER_ARG=${text}`),
)

/** The share of calls outside any trace that a sampler keeps. */
function shareOf(sampler: string): number {
  const kind = sampler.replace(/^parentbased_/, '')
  if (kind === 'traceidratio') return ratio()
  if (kind === 'always_off') return 0
  return checkedShare(kind === 'always_on' || kind === '' ? 1 : Number.NaN, `OTEL_TRACES_SAMPLER=${sampler}`)
}

const samplerName = setting('OTEL_TRACES_SAMPLER', (text) => text.toLowerCase())

/** Whether a first-try success keeps a span, given the decision of the application's trace. The rest are still counted. */
export function sample(traceSampled: boolean | undefined): boolean {
  const sampler = samplerName()
  if (sampler === 'always_off') return false
  return traceSampled ?? (sampler === '' || real.random() < shareOf(sampler))
}
