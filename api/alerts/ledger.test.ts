import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { expect, it } from 'vitest'
import { gridOf, Track } from '../traffic/track.ts'
import { stepThrough } from './history.ts'
import { Ledger } from './ledger.ts'
import { toRule } from './rules.ts'

it('looks for a link between two incidents ever more rarely, but leaves no time unread', async () => {
  const grid = gridOf(0, 60 * BUCKET_MS, BUCKET_MS)
  const slots = Array.from({ length: 60 }, (_, at) => at)
  const all = slots.map(() => 100)
  const tracks = ['db', 'mail'].map(
    (dependency) =>
      new Track({ environment: '', service: 'web', dependency, operation: null }, grid, slots, {
        attempts: all,
        errors: all,
      }),
  )
  const looks: { from: number; to: number }[] = []
  const ledger = new Ledger({
    links: async (from, to) => {
      looks.push({ from, to })
      return []
    },
    addErrors: async () => {},
  })
  const rules = [toRule({ name: 'errors', signal: 'error_rate' })]
  for (const snapshot of stepThrough(tracks, tracks, 0, 60 * BUCKET_MS)) await ledger.step(rules, snapshot)

  expect(looks.map(({ to }) => to / 1000)).toEqual([10, 30, 50, 90, 170, 290, 410, 530])
  for (const [at, { from }] of looks.slice(1).entries()) expect(from).toBeLessThanOrEqual(Number(looks[at]?.to))
})
