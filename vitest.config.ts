import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const sdkSource = fileURLToPath(new URL('sdk/src', import.meta.url))

export default defineConfig({
  resolve: {
    alias: [
      { find: /^@retrylens\/sdk$/, replacement: `${sdkSource}/index.ts` },
      { find: /^@retrylens\/sdk\/(.+)$/, replacement: `${sdkSource}/$1.ts` },
    ],
  },
  test: {
    // The embedded engine crashes a process that loads it only in a worker thread.
    pool: 'forks',
    maxWorkers: 2,
    // Only to end a test that hangs: none may fail because the machine is busy.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
  },
})
