import { defineConfig, mergeConfig } from 'vitest/config'
import usual from '../../vitest.config.ts'

/** These checks install from the npm registry, so `npm test` leaves them out. Packing rebuilds, so they run in turn. */
export default mergeConfig(
  usual,
  defineConfig({
    test: {
      include: ['**/test/packed/*.check.ts'],
      fileParallelism: false,
      hookTimeout: 600_000,
    },
  }),
)
