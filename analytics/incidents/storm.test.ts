import { afterAll, beforeAll, expect, it } from 'vitest'
import { type Series, seriesKey } from '../../model/series.ts'
import { Targets } from '../../model/targets.ts'
import { floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import type { Store } from '../../store/index.ts'
import { commonErrors, leadingError } from '../../store/read/errors.ts'
import { readLinks } from '../../store/read/links.ts'
import { instant, sql } from '../../store/sql.ts'
import { openTestStore, record } from '../../store/test/open.ts'
import { readExamples } from './examples.ts'

const ROWS = 1_000_000
const from = floorTo(Date.now() - HOUR_MS, MINUTE_MS)
const range = { from, to: from + ROWS / 10 }
const edge = (service: string, dependency: string) => ({ environment: 'prod', service, dependency, operation: null })
const [outer, inner, quiet] = [edge('web', 'api'), edge('orders', 'db'), edge('mailer', 'smtp')]
const rare = { ...inner, operation: 'migrate' }

let store: Store
let db: Database
beforeAll(async () => {
  store = await openTestStore()
  db = store.reads
  // Ten attempts a millisecond, all failing: each odd one is made inside the one before it. Their texts are long.
  await store.upkeep.command(sql`
    INSERT INTO attempts (start_time, span_id, environment, service, dependency, own_sequence_id,
      parent_sequence_id, attempt, outcome, stop_reason, error_class, status_code, error_message)
    SELECT addMicroseconds(${instant(from)}, number * 100) AS time, reinterpretAsFixedString(number), 'prod',
      if(number % 2, 'orders', 'web'), if(number % 2, 'db', 'api'),
      toString(number),
      if(number % 2, toString(number - 1), ''), 1, 'gave_up', 'quota', 'transient', 503, repeat('x', 1000)
    FROM numbers(${ROWS})`)
  await record(store, [
    { ...quiet, operation: 'send', time: from + 20_000, outcome: 'gave_up', statusCode: 451 },
    { ...rare, time: from + 45_000, outcome: 'gave_up', statusCode: 409 },
  ])
})
afterAll(() => store.close())

it("finds each edge's leading error, even a lone one beside a storm", async () => {
  const errors = await commonErrors(db, [inner, quiet], range)
  const errorOf = (series: Series) => leadingError(errors.get(seriesKey(series)) ?? [], false)
  expect([errorOf(inner), errorOf(quiet)]).toEqual([expect.stringMatching(/^HTTP 503: x+…$/), 'HTTP 451'])
})

it("finds a quiet operation's error on a busy edge", async () => {
  const errors = await commonErrors(db, [rare], range)
  expect(leadingError(errors.get(seriesKey(rare)) ?? [], false)).toBe('HTTP 409')
})

it('finds nested calls and examples', async () => {
  expect(await readLinks(db, range, new Targets({ edges: [] }))).toEqual([{ outer, inner }])
  expect(await readExamples(store, { filter: {}, edges: [outer, inner] }, [range])).toMatchObject([
    { service: 'web' },
    { operation: 'migrate' },
    { service: 'orders' },
  ])
})
