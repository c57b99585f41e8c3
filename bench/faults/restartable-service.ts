import { join } from 'node:path'
import { fakeClock } from '../../test/fake-clock.ts'
import { type SpawnedService, spawnService } from '../../test/service.ts'

/** `retrylens serve` on one data directory, across restarts, with a clock that can be set. */
export class RestartableService {
  readonly dataDir: string
  readonly clock: ReturnType<typeof fakeClock>
  running!: SpawnedService

  constructor(folder: string) {
    this.dataDir = join(folder, 'data')
    this.clock = fakeClock(folder)
  }

  async start(): Promise<void> {
    this.running = await spawnService(['--data-dir', this.dataDir], this.clock.env)
  }

  /** Kills it, does the work, and starts it again. */
  async whileDead(work: () => void): Promise<void> {
    await this.running.kill('SIGKILL')
    work()
    await this.start()
  }
}
