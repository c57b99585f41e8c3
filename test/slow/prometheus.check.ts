import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import dashboard from '../../dashboards/grafana/retrylens.json' with { type: 'json' }
import { startPrometheus } from '../../dashboards/grafana/test/prometheus.ts'
import { HOUR_MS } from '../../model/time.ts'
import { freePort } from '../../store/test/node.ts'
import { scratchDir } from '../../store/test/open.ts'
import { startTestServer } from '../../store/test/server.ts'
import { outsideProgram } from '../outside.ts'
import { spawnService } from '../service.ts'

const program = outsideProgram('prometheus')
const soon = { timeout: 60_000, interval: 250 }
const exprOf = (title) => dashboard.panels.find((panel) => panel.title === title).targets[0].expr
const gaveUp = (length, more) =>
  Array.from({ length }, () => ({ outcome: 'gave_up', stopReason: 'max_attempts', errorClass: 'transient', ...more }))

describe.skipIf(!program || !outsideProgram('python3'))('a real Prometheus that scrapes two replicas', () => {
  test('counts each failure once through a restart, and misses neither a first class nor a new series', async () => {
    const scratch = scratchDir()
    const server = await startTestServer(join(scratch, 'server'))
    const ports = [await freePort(), await freePort()]
    const serve = (port) => spawnService([...server.flags, '--roles', 'api,collector', '--port', `${port}`])
    const replicas = [await serve(ports[0])]
    const prometheus = await startPrometheus(
      program,
      scratch,
      ports.map((port) => `127.0.0.1:${port}`),
    )
    onTestFinished(async () => {
      await Promise.all([prometheus.stop(), ...replicas.map((replica) => replica.kill('SIGKILL'))])
      await server.close()
      rmSync(scratch, { recursive: true })
    })
    const values = async (expr, variables?) =>
      (await prometheus.query(expr, variables)).map(({ value }) => Number(value[1]))
    const shown = () => values('sum by (pod) (retrylens_failed_total)')

    // What came before the range, in an earlier hour, is no part of it.
    await replicas[0].send(gaveUp(100, { time: Date.now() - HOUR_MS }))
    await expect.poll(shown, soon).toEqual([100])
    const began = Date.now()
    await expect
      .poll(
        () =>
          values(
            'count_over_time(retrylens_series[1h] offset 2s) > 0 and on () retrylens_failed_total offset 2s == 100',
          ),
        soon,
      )
      .toHaveLength(1)
    const sinceThen = () => ({ __range: `${Date.now() - began - 1000}ms`, __rate_interval: '1h' })

    await replicas[0].send(gaveUp(7))
    await expect.poll(shown, soon).toEqual([107])
    await replicas[0].kill('SIGKILL')
    replicas.push(await serve(ports[1]))
    await replicas[1].send([...gaveUp(1, { errorClass: 'throttle' }), ...gaveUp(5, { operation: 'new' })])
    replicas.push(await serve(ports[0]))
    await expect.poll(shown, soon).toEqual([113, 113])

    expect(await values('sum(resets(retrylens_failed_total[1h]))')).toEqual([0])
    expect(await values(exprOf('Failed'), sinceThen())).toEqual([13])
    const classes = await prometheus.query(`${exprOf('Failed attempts by error class')} > 0`, sinceThen())
    expect(classes.map(({ metric }) => metric.class).sort()).toEqual(['throttle', 'transient'])
  })
})
