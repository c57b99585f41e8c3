import { defaultExclude, defineConfig, mergeConfig } from 'vitest/config'
import usual from '../vitest.config.ts'
import { SLOW_SUITES } from './slow/suites.ts'

/** What `npm test` runs. */
export default mergeConfig(usual, defineConfig({ test: { exclude: [...defaultExclude, ...SLOW_SUITES] } }))
