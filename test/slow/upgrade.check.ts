import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, describe, expect, test } from 'vitest'
import { readChunk, readManifest } from '../../cli/backup/folder.ts'
import { openEmbedded } from '../../store/connection/embedded.ts'
import { Lane } from '../../store/connection/lane.ts'
import { openServer } from '../../store/connection/server.ts'
import { LANE_SETTINGS } from '../../store/connection/settings.ts'
import { packagePath } from '../../store/package-root.ts'
import { loadMigrations, migrate, migrateInTurn } from '../../store/schema/migrate.ts'
import { sql } from '../../store/sql.ts'
import { scratchDir } from '../../store/test/open.ts'
import { startTestServer } from '../../store/test/server.ts'
import { AttemptWriter } from '../../store/write/writer.ts'
import { outsideProgram } from '../outside.ts'
import { spawnService } from '../service.ts'

const FOR_EVER = ['--retention', '5000w', '--rollup-retention', '5000w']
const migrations = await loadMigrations()
let scratch: string
beforeEach(() => {
  scratch = scratchDir()
  return () => rmSync(scratch, { recursive: true })
})

/** The tables of version 0.1.0, with the rows of a backup that it wrote. */
async function loadRelease(db, cluster) {
  execFileSync('tar', ['-xzf', packagePath('test/upgrade/backup-5.tgz'), '-C', scratch])
  const manifest = await readManifest(scratch)
  await migrate(db, migrations.slice(0, manifest.migrations.length), cluster)
  for (const { table, file, rows } of manifest.chunks) {
    if (rows > 0) await db.insertNative(table, [await readChunk(scratch, file)])
  }
  // Some of its attempts were still to be rolled up.
  const rows = await db.query(sql`SELECT DISTINCT intDiv(toUInt32(start_time), 10) AS bucket FROM attempts`)
  await new AttemptWriter(db).mark(rows.map(({ bucket }) => bucket))
}

/** Starts the upgrade again and again, and each time stops for good just after the first statement that is new. */
async function upgradeWithCrashes(db, cluster) {
  const seen = new Set()
  const start = () =>
    new Promise((resolve, reject) => {
      const command = async (statement) => {
        await db.command(statement)
        if (seen.has(statement.text) || statement.text.startsWith('INSERT')) return
        seen.add(statement.text)
        await new Promise(() => resolve('crashed'))
      }
      migrate({ query: db.query.bind(db), insert: db.insert.bind(db), command }, migrations, cluster).then(
        resolve,
        reject,
      )
    })
  while ((await start()) === 'crashed');
  expect([...seen]).toContainEqual(expect.stringContaining('MOVE PARTITION'))
}

async function expectWhole(flags) {
  const service = await spawnService([...flags, ...FOR_EVER])
  try {
    const answers = JSON.parse(readFileSync(packagePath('test/upgrade/format-5.json'), 'utf8'))
    for (const [path, answer] of Object.entries(answers)) {
      await expect.poll(() => service.get(`/api/v1/${path}`), { timeout: 120_000 }).toMatchObject(answer)
    }
    expect((await service.send([{}])).status).toBe(200)
  } finally {
    await service.kill()
  }
}

/** Versions are known from the attempts of before the upgrade too. */
async function expectVersions(db) {
  const read = (table, time) =>
    db.query(sql`SELECT service, service_version, toUInt32(min(${time})) FROM ${table} GROUP BY ALL ORDER BY ALL`)
  const known = await read(sql`service_versions`, sql`first_seen`)
  expect(known.map(Object.values)).toEqual((await read(sql`attempts`, sql`start_time`)).map(Object.values))
}

async function upgrade(engine, how) {
  try {
    const db = await Lane.open(engine, LANE_SETTINGS.upkeep, 3)
    await loadRelease(db, engine.cluster)
    await how(db, engine.cluster)
    await expectVersions(db)
  } finally {
    await engine.close()
  }
}

const atOnce = (db, cluster) => Promise.all([1, 2, 3].map(() => migrateInTurn(db, migrations, cluster)))

test('a data directory of version 0.1.0 is upgraded whole, with a crash after each statement', async () => {
  const dataDir = join(scratch, 'data')
  await upgrade(await openEmbedded(dataDir), upgradeWithCrashes)
  await expectWhole(['--data-dir', dataDir])
})

describe.skipIf(!outsideProgram('python3'))('a database of version 0.1.0 is upgraded whole', () => {
  test.each([
    ['on a server, with a crash after each statement', undefined, upgradeWithCrashes],
    ['on a server, by three processes at once', undefined, atOnce],
    ['on two shards, with a crash after each statement', [1, 1], upgradeWithCrashes],
  ])('%s', async (_, shards, how) => {
    const server = await startTestServer(scratch, { shards })
    try {
      await upgrade(await openServer({ clickhouseUrl: server.url, cluster: server.cluster }), how)
      await expectWhole(server.flags)
    } finally {
      await server.close()
    }
  })
})
