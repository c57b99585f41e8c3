import { countOf } from '../../model/numbers.ts'
import { skewText } from '../../model/sender-words.ts'
import { DAY_MS } from '../../model/time.ts'
import { damageText, readDamage } from '../../store/damage/record.ts'
import type { Store } from '../../store/index.ts'
import { readSkewedSenders } from '../../store/read/senders.ts'
import { REFUSAL_REASONS } from '../../store/write/refusals.ts'
import type { Status } from './schema.ts'

type Warning = Status['warnings'][number]

const SHOWN_FOR_MS = { repairing: Number.POSITIVE_INFINITY, lost: 7 * DAY_MS, repaired: DAY_MS }
const MOST_OF_A_KIND = 5

/** What is keeping spans from being counted, or from being counted at the right time. */
export async function readIngestWarnings({ reads, refusals }: Store, now: number): Promise<Warning[]> {
  const [damage, skewed, refused] = await Promise.all([
    readDamage(reads),
    readSkewedSenders(reads, now),
    refusals.recent(reads, now),
  ])
  const shown = damage
    .filter(({ state, foundAt }) => now - foundAt < SHOWN_FOR_MS[state])
    .sort((a, b) => Number(a.state === 'repaired') - Number(b.state === 'repaired'))
  const refusalTexts = refused.map(({ reason, requests, spans }) => {
    const amount = spans > 0 ? countOf(spans, 'span') : `the spans of ${countOf(requests, 'request')}`
    return `In the last 5 minutes the collector refused ${amount}, because ${REFUSAL_REASONS[reason]}.`
  })
  return [
    ...firstOf('damage', [...new Set(shown.map(damageText))], '"retrylens verify" lists all the damage.'),
    ...firstOf('sender_clock', skewed.map(skewText), "The service's log names each sender."),
    ...refusalTexts.map((text): Warning => ({ kind: 'refused', text })),
  ]
}

function firstOf(kind: Warning['kind'], texts: string[], whereAll: string): Warning[] {
  const more = texts.length - MOST_OF_A_KIND
  const rest = more > 0 ? [`There ${more === 1 ? 'is' : 'are'} ${more} more like this. ${whereAll}`] : []
  return [...texts.slice(0, MOST_OF_A_KIND), ...rest].map((text) => ({ kind, text }))
}
