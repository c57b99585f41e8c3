import type { DependencyHosts, Team } from '../model/teams.ts'
import type { Channel } from './notifications/channels/index.ts'
import type { Rule } from './rules.ts'

/** What alerting takes from the configuration file. */
export interface AlertingConfig {
  evaluationIntervalMs: number
  publicUrl: string | undefined
  channels: readonly Channel[]
  rules: readonly Rule[]
  teams: readonly Team[]
  dependencies: readonly DependencyHosts[]
}

/** The configuration in force. Read `current` at each use, since a reload replaces it. */
export interface ConfigSource<Config> {
  readonly current: Config
  /** Why the last reload was refused; null once one succeeds. */
  readonly error: string | null
}
