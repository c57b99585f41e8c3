import { existsSync } from 'node:fs'
import { cp, mkdtemp, rm, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { openEmbedded } from '../connection/embedded.ts'
import type { Engine } from '../connection/engine.ts'
import { StoreSetupError } from '../database.ts'

/** The columns' data, which is nearly all of the size, and which the engine never writes twice. */
const isBulk = (path: string): boolean => path.endsWith('.bin')

/**
 * Opens a stopped service's data through a temporary folder of copies and links. Whatever the engine or the journal
 * then writes, merges or upgrades, it does there. Only the lock is the real one, so that no service starts meanwhile.
 */
export async function openSnapshot(dataDir: string, memoryBytes: number | undefined): Promise<[Engine, string]> {
  const root = resolve(dataDir)
  const lock = join(root, 'clickhouse', 'status')
  const hadLock = existsSync(lock)
  const snapshot = await mkdtemp(join(tmpdir(), 'retrylens-snapshot-'))
  const remove = (): Promise<void> => rm(snapshot, { recursive: true, force: true })
  const filter = (from: string, to: string): boolean | Promise<boolean> =>
    isBulk(from) ? symlink(from, to).then(() => false) : from !== lock

  try {
    for (const folder of ['clickhouse', 'journal'].filter((name) => existsSync(join(root, name)))) {
      await cp(join(root, folder), join(snapshot, folder), { recursive: true, verbatimSymlinks: true, filter })
    }
    await symlink(lock, join(snapshot, 'clickhouse', 'status'))
    const engine = await openEmbedded(snapshot, memoryBytes)
    const close = async (): Promise<void> => {
      if (!hadLock) await rm(lock, { force: true })
      await engine.close().finally(remove)
    }
    return [{ ...engine, close }, snapshot]
  } catch (cause) {
    await remove()
    const { code, message } = cause as NodeJS.ErrnoException
    const reason =
      code === 'ENOENT' ? `${root} is changing: another Retrylens is using it.` : message.replaceAll(snapshot, root)
    throw new StoreSetupError(reason, { cause })
  }
}
