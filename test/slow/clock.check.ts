import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { DAY_MS } from '../../model/time.ts'
import { openStore } from '../../store/index.ts'
import { State } from '../../store/state.ts'
import { scratchDir } from '../../store/test/open.ts'
import { fakeClock } from '../fake-clock.ts'
import { outsideProgram } from '../outside.ts'
import { type SpawnedService, spawnService } from '../service.ts'

const faketime = outsideProgram('faketime')
const soon = { timeout: 60_000, interval: 200 }

/** A service with a span of today, one of 20 days ago and a silence, whose clock can be set while it runs. */
async function setUp(flags = []) {
  const folder = scratchDir()
  const dataDir = join(folder, 'data')
  const { env, set: setClock } = fakeClock(folder)
  let service: SpawnedService
  const restart = async () => {
    await service?.kill('SIGKILL')
    service = await spawnService(['--data-dir', dataDir, ...flags], env)
    return service
  }
  onTestFinished(async () => {
    await service.kill('SIGKILL')
    rmSync(folder, { recursive: true })
  })
  const began = Date.now()
  const counted = async () =>
    (await service.get(`/api/v1/rates?from=${began - 25 * DAY_MS}&to=${began + DAY_MS}`)).rows[0].attempts
  const send = async (daysAgo = 0) => {
    const answer = await service.send([{ time: began - daysAgo * DAY_MS, correlationId: 'kept' }])
    expect([answer.status, (await answer.json()).partialSuccess]).toEqual([200, undefined])
  }
  const stored = async () => (await service.get('/api/v1/sequences?correlationId=kept')).sequences.length
  const warnings = async () => (await service.get('/api/v1/status')).warnings.filter(({ kind }) => kind === 'clock')
  setClock(0)
  await restart()
  await send(0)
  await send(20)
  await expect.poll(counted, soon).toBe(2)
  return { dataDir, setClock, restart, send, counted, stored, warnings, service: () => service }
}

describe.skipIf(!faketime)('under libfaketime', () => {
  test.each([40, 450, -40])(
    'a clock that is off by %i days deletes nothing, refuses nothing, and is reported',
    async (days) => {
      const { setClock, restart, send, counted, stored, warnings, service } = await setUp()
      setClock(days)
      await expect.poll(warnings, soon).toContainEqual({ kind: 'clock', text: expect.stringMatching(/clock jumped/) })
      expect(service().output()).toMatch(/clock jumped/)
      expect(await (await fetch(`${service().url}/metrics`)).text()).toMatch(/^retrylens_clock_warnings [1-9]/m)
      await send()

      // A start sweeps at once, before the round that counts the second of these spans.
      await restart()
      await expect.poll(warnings, soon).not.toEqual([])
      for (const total of [4, 5]) {
        await send()
        await expect.poll(counted, soon).toBe(total)
      }

      // The same bucket again, whose last version was written under the wrong clock.
      setClock(0)
      await restart()
      await send()
      await expect.poll(counted, soon).toBe(6)
      expect(await stored()).toBe(6)
    },
  )

  test('once the clock is right again, an outage raises its alert', async () => {
    const { setClock, warnings, service } = await setUp()
    const evaluatedAt = async () => Date.parse((await service().get('/api/v1/rules')).evaluator.lastSuccessAt)
    setClock(40)
    await expect.poll(evaluatedAt, soon).toBeGreaterThan(Date.now() + DAY_MS)
    setClock(0)
    await expect.poll(warnings, soon).toContainEqual({ kind: 'clock', text: expect.stringMatching(/jumped back/) })
    await service().send([{ outcome: 'gave_up', stopReason: 'quota', errorClass: 'transient' }])
    await expect
      .poll(async () => (await service().get('/api/v1/alerts')).alerts, soon)
      .toMatchObject([{ state: 'firing' }])
  })

  test('a silence made under a clock that was ahead can still be ended', async () => {
    const { setClock, restart } = await setUp()
    setClock(40)
    const made = await fetch(`${(await restart()).url}/api/v1/silences`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ matchers: { service: 'shop' }, duration: '1h', comment: 'deploy' }),
    })
    const { id, endsAt } = await made.json()
    setClock(0)
    const service = await restart()
    expect((await fetch(`${service.url}/api/v1/silences/${id}`, { method: 'DELETE' })).ok).toBe(true)
    expect(JSON.stringify(await service.get('/api/v1/silences'))).not.toContain(endsAt)
  })

  test('a service that was off goes on catching up across a restart, and deletes what has expired', async () => {
    const { dataDir, setClock, restart, stored, counted, service } = await setUp()
    await service().kill()
    // As it stands after eleven hours of running since it came back.
    const store = await openStore({ dataDir })
    const pace = { time: Date.now() + 11 * DAY_MS, gapMs: 9 * DAY_MS, heldMs: DAY_MS / 2 }
    await new State('clock').write(store.upkeep, { pace }).finally(store.close)
    setClock(20)
    await restart()
    await expect.poll(stored, soon).toBe(1)
    expect(await counted()).toBe(2)
  })
})
