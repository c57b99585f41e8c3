import { realpathSync } from 'node:fs'
import { describe, expect, onTestFinished, test } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { startServer } from '../../requests/server.ts'
import { FIFTY_AT_ONCE, recovering, runRecorded } from '../../requests/stage.ts'
import { playing, scenesOf } from '../../requests/suites.ts'
import { bundleOf, NODES, temporaryFolder } from './setting.ts'

const PROGRAM = new URL('packages.mjs', import.meta.url)
const RETRYING = [
  ...['retry', 'promise-retry', 'superagent', 'ofetch', 'fetch-retry', "RxJS's retry in NestJS", "Azure's pipeline"],
  ...["Octokit's plugin", 'Cloud Storage', 'Slack', "Vercel's ai", 'LangChain'],
]
const PACES = [{ times: 1 }, FIFTY_AT_ONCE]
const retrying = scenesOf([...RETRYING, 'observe around LangChain'], PACES)
const scenes = [...retrying, ...scenesOf(['S3 follows a region redirect', 'S3 answers 304'], PACES)]
const bundle = bundleOf(PROGRAM)
const npm = outsideProgram('npm')
const home = temporaryFolder()

describe.each(NODES)('on %s', (_, node) => {
  describe.each([
    ['as installed', PROGRAM],
    ['in a minified bundle', bundle],
  ])('%s', (_, program) => {
    const played = playing(node, program, scenes)

    test.each(retrying)('$name, $times at once', ({ times, index }) => {
      const { error, log, figures } = played.results[index]
      expect(error).toBeNull()
      expect(log).toHaveLength(3 * times)
      expect(figures).toMatchObject(recovering(times))
    })

    test("LangChain's requests are nested in the attempt that is observed", () => {
      const observed = played.sink.attempts({ dependency: 'assistant' })
      expect(observed).toMatchObject(Array(51).fill({ attempt: 1, outcome: 'success' }))
      for (const { sequenceId } of observed) {
        expect(played.sink.attempts({ parentSequenceId: sequenceId })).toHaveLength(3)
      }
    })

    test("S3's region redirect and 304 fail no call, and nothing is counted twice", () => {
      expect(played.results.map(({ error }) => error).filter(Boolean)).toEqual([])
      const requests = played.results.reduce((sum, { log }) => sum + log.length, 0)
      expect(played.sink.figures()).toMatchObject({ attempts: requests + 51, failed: 0 })
    })
  })

  test.skipIf(!npm)("npm's own retries", async () => {
    const server = await startServer()
    onTestFinished(server.close)
    const options = [`--registry=${server.url}`, '--fetch-retry-mintimeout=5', '--no-update-notifier']
    const command = [realpathSync(String(npm)), 'view', 'flaky-1', 'version', ...options]
    const { stdout, sink } = await runRecorded(node, command, { HOME: home }, home)
    expect([stdout.trim(), server.log.length]).toEqual(['1.0.0', 3])
    expect(sink.figures()).toMatchObject(recovering(1))
    expect(sink.figures({ dependency: server.host })).toMatchObject(recovering(1))
  })
})
