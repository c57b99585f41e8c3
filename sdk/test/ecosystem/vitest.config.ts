import { defineConfig, mergeConfig } from 'vitest/config'
import usual from '../../../vitest.config.ts'

/** These checks need the large packages of this folder's package.json, so `npm test` leaves them out. */
export default mergeConfig(usual, defineConfig({ test: { include: ['sdk/test/ecosystem/**/*.check.ts'] } }))
