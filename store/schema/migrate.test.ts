import { afterAll, beforeAll, expect, test } from 'vitest'
import { sql } from '../sql.ts'
import { openTestStore } from '../test/open.ts'
import { loadMigrations, MIGRATIONS_TABLE, migrate, readApplied } from './migrate.ts'
import { parseStatements, render } from './render.ts'

let store
let migrations
beforeAll(async () => {
  store = await openTestStore()
  migrations = await loadMigrations()
})
afterAll(() => store.close())

const table = (name) => `CREATE TABLE IF NOT EXISTS ${name} (id UInt8) ENGINE = ReplacingMergeTree ORDER BY id;\n`
const next = (source) => ({ version: 900, name: '900_next.sql', checksum: 'abc', statements: parseStatements(source) })

test('every migration is recorded, and every statement can be repeated', async () => {
  expect((await readApplied(store.reads)).map(({ name }) => name)).toEqual(migrations.map(({ name }) => name))
  await store.upkeep.command(sql`TRUNCATE TABLE migrations`)
  await migrate(store.upkeep, migrations, undefined)
  expect(await readApplied(store.reads)).toHaveLength(migrations.length)
})

test('a changed migration is refused by name', async () => {
  const changed = migrations.with(0, { ...migrations[0], checksum: 'other' })
  await expect(migrate(store.upkeep, changed, undefined)).rejects.toThrow(/001_attempts\.sql differs/)
})

test('a database made without a cluster is refused with one', async () => {
  await expect(migrate(store.upkeep, migrations, 'main')).rejects.toThrow(/made without --cluster/)
})

test("the cluster's form of each statement passes the engine's parser, replicated and sharded", async () => {
  const rendered = [MIGRATIONS_TABLE, ...migrations.flatMap(({ statements }) => statements)].flatMap((statement) =>
    render(statement, 'main'),
  )
  const formatted = await store.reads.query(sql`SELECT formatQuerySingleLine(arrayJoin(${rendered})) AS text`)
  const statementFor = (name) => formatted.find(({ text }) => text.includes(`EXISTS ${name} `)).text
  for (const { text } of formatted.filter(
    ({ text }) => !text.startsWith('INSERT') && text !== 'DROP VIEW IF EXISTS attempt_indexer ON CLUSTER main',
  ))
    expect(text).toMatch(
      /ON CLUSTER main .*(ENGINE = (Replicated\w+|Distributed)\(|TO \w+_local|MODIFY SETTING|ADD COLUMN|ADD INDEX)/,
    )
  expect(statementFor('attempts')).toContain(
    "Distributed('main', currentDatabase(), 'attempts_local', cityHash64(span_id))",
  )
  expect(statementFor('rollup_1h_local')).toContain(
    "ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/{database}/rollup_1h', '{replica}', version)",
  )
  expect(rendered).toContainEqual(expect.stringMatching(/^ALTER TABLE attempts_local ON CLUSTER 'main' MODIFY/))
  expect(rendered.filter((text) => /^ALTER TABLE rollup_1h.* ADD COLUMN IF NOT EXISTS inferred /.test(text))).toEqual([
    expect.stringContaining("rollup_1h_local ON CLUSTER 'main'"),
    expect.stringContaining("rollup_1h ON CLUSTER 'main'"),
  ])
  expect(statementFor('attempt_indexer')).toMatch(/TO attempt_index_local .* FROM attempts_local /)
})

test('an interrupted migration is finished by two processes at once, and an older version then refuses the data', async () => {
  const interrupted = next(`${table('first')}SELECT throwIf(1);\n${table('second')}`)
  await expect(migrate(store.upkeep, [...migrations, interrupted], undefined)).rejects.toThrow()
  expect(await readApplied(store.reads)).toHaveLength(migrations.length)

  const whole = [...migrations, next(table('first') + table('second'))]
  await Promise.all([migrate(store.upkeep, whole, undefined), migrate(store.alerting, whole, undefined)])
  expect(await readApplied(store.reads)).toHaveLength(whole.length)
  expect(await store.reads.query(sql`SELECT * FROM second`)).toEqual([])
  await expect(migrate(store.upkeep, migrations, undefined)).rejects.toThrow(/newer Retrylens.*900_next\.sql/)
})
