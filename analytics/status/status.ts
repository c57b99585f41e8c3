import { FOLDED_NAME } from '@retrylens/sdk/attributes'
import { DAY_MS, HOUR_MS, timeOrNull } from '../../model/time.ts'
import manifest from '../../package.json' with { type: 'json' }
import type { DiskUse } from '../../store/disk.ts'
import type { Store } from '../../store/index.ts'
import { readContents } from '../../store/read/contents.ts'
import type { Retention } from '../../store/retention-periods.ts'
import { readRollupLag } from '../../store/rollup/builder.ts'
import { readIngestWarnings } from './ingest-warnings.ts'
import type { Status } from './schema.ts'

const WARN_DAYS = 7
const WARN_FREE_SHARE = 0.05
const WARN_LAG_SECONDS = 30

export async function readStatus(store: Store): Promise<Status> {
  const now = Date.now()
  const [{ hasData, lastAttemptAt }, use, rollupLagSeconds, folded] = await Promise.all([
    readContents(store.reads),
    store.diskUse(),
    readRollupLag(store.reads),
    store.figures({
      from: now - DAY_MS,
      to: now + HOUR_MS,
      filter: { operation: FOLDED_NAME },
      groupBy: ['environment', 'service'],
    }),
  ])
  const reach = await store.reach()
  const status = {
    attemptsFrom: timeOrNull(reach.from),
    version: manifest.version,
    mode: store.mode,
    hasData,
    lastAttemptAt: timeOrNull(lastAttemptAt),
    retention: { attemptsMs: store.retention.attemptsMs, rollupsMs: store.retention.rollupsMs },
    disk: {
      ...use,
      maxBytes: store.retention.maxDiskBytes ?? null,
      daysUntilFull: daysUntilFull(use, store.retention),
    },
    rollupLagSeconds,
    foldedServices: folded.rows.map(({ environment = '', service = '', attempts }) => ({
      environment,
      service,
      attempts,
    })),
  }
  const clockWarnings = store.clock.warnings().map((text) => ({ kind: 'clock' as const, text }))
  return { ...status, warnings: [...clockWarnings, ...(await readIngestWarnings(store, now)), ...warningsOf(status)] }
}

export function daysUntilFull(
  { usedBytes, freeBytes, growthBytesPerDay }: DiskUse,
  retention: Retention,
): number | null {
  if (freeBytes === null || growthBytesPerDay === 0) return null
  const settlesAt = Math.min(
    growthBytesPerDay * (retention.attemptsMs / DAY_MS + 1),
    retention.maxDiskBytes ?? Number.POSITIVE_INFINITY,
  )
  return settlesAt - usedBytes < freeBytes ? null : freeBytes / growthBytesPerDay
}

export function warningsOf({
  disk,
  foldedServices,
  rollupLagSeconds,
}: Pick<Status, 'disk' | 'foldedServices' | 'rollupLagSeconds'>): Status['warnings'] {
  const warnings: Status['warnings'] = []
  const usableBytes = disk.takenBytes == null ? (disk.totalBytes ?? 0) : disk.takenBytes + (disk.freeBytes ?? 0)
  const remedy = 'Add space, shorten --retention, or set --max-disk.'
  if (disk.daysUntilFull !== null && disk.daysUntilFull < WARN_DAYS) {
    warnings.push({
      kind: 'disk',
      text: `At this pace the disk is full in ${disk.daysUntilFull.toFixed(1)} days. ${remedy}`,
    })
  } else if (disk.freeBytes !== null && disk.freeBytes < usableBytes * WARN_FREE_SHARE) {
    warnings.push({ kind: 'disk', text: `Less than ${WARN_FREE_SHARE * 100}% of the disk is free. ${remedy}` })
  }
  // Data grows a little between two sweeps.
  if (disk.maxBytes !== null && disk.usedBytes > disk.maxBytes * 1.1) {
    warnings.push({
      kind: 'disk',
      text: 'The data is larger than --max-disk. Rollups and the last hour of attempts are never deleted for space.',
    })
  }
  for (const { service, environment } of foldedServices) {
    const where = environment ? `${service} (${environment})` : service
    warnings.push({
      kind: 'series',
      text: `${where} has too many series, so further operations are counted as "${FOLDED_NAME}". Keep IDs out of its operation names.`,
    })
  }
  if (rollupLagSeconds > WARN_LAG_SECONDS) {
    warnings.push({
      kind: 'rollups',
      text: `Rates and alerts are ${rollupLagSeconds} seconds behind the stored attempts. See the service's log.`,
    })
  }
  return warnings
}
