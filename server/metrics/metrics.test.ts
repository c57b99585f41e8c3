import { spawnSync } from 'node:child_process'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { outsideProgram } from '../../test/outside.ts'
import { startTestService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'

const promtool = outsideProgram('promtool')
let service
let text
beforeAll(async () => {
  service = await startTestService()
  await service.send([
    ...call(2, {
      time: Date.now(),
      operation: 'say "hi"\n\\',
      outcome: 'gave_up',
      stopReason: 'quota',
      quotaAvailable: 5,
      quotaCapacity: 500,
    }),
    { attempt: 0 },
    { attempt: undefined },
  ])
  await service.settle()
  text = await (await fetch(`${service.url}/metrics`)).text()
})
afterAll(() => service.stop())

test("it has each series' figures and the service's own health", () => {
  const labels = String.raw`environment="",service="shop",dependency="payments",operation="say \"hi\"\n\\"`
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      `retrylens_attempts_total{${labels}} 3`,
      `retrylens_retries_total{${labels}} 2`,
      `retrylens_stops_total{${labels},reason="quota"} 1`,
      `retrylens_stops_total{${labels},reason="nested"} 0`,
      `retrylens_errors_total{${labels},class="throttle"} 0`,
      `retrylens_quota_level_ratio{${labels}} 0.01`,
      'retrylens_spans_accepted_total 3',
      'retrylens_spans_rejected_total 1',
      'retrylens_spans_ignored_total 1',
      'retrylens_commit_duration_seconds_count 1',
      'retrylens_rollup_lag_seconds 0',
    ]),
  )
})

test.skipIf(!promtool)('it passes promtool', () => {
  const { status, stdout, stderr } = spawnSync(promtool, ['check', 'metrics'], { input: text, encoding: 'utf8' })
  expect([status, stdout + stderr]).toEqual([0, ''])
})
