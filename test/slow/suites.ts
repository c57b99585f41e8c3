/** Suites that stand beside their code but take too long for `npm test`. `npm run test:slow` runs them. */
export const SLOW_SUITES = [
  'alerting/{late-spans,process}.test.ts',
  'alerting/notifications/delivery.test.ts',
  'analytics/compare/judge.test.ts',
  'analytics/findings/{libraries,review,truth}.test.ts',
  'analytics/incidents/incidents.test.ts',
  'cli/backup/{backup,old-formats}.test.ts',
  'cli/demo/demo.test.ts',
  'dashboards/grafana/queries.test.ts',
  'dashboards/test/{alerts,map,pages,releases,teams,truth}.test.ts',
  'sdk/test/libraries/{counts,differential,opentelemetry}.test.ts',
  'store/damage/damage.test.ts',
  'test/{crashes,server-mode}.test.ts',
]
