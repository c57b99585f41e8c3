import { defineConfig, mergeConfig } from 'vitest/config'
import usual from '../../vitest.config.ts'
import { SLOW_SUITES } from './suites.ts'

/** These checks take minutes or need further programs, so only CI runs them. */
export default mergeConfig(usual, defineConfig({ test: { include: ['test/slow/**/*.check.ts', ...SLOW_SUITES] } }))
