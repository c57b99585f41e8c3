import { beforeAll, describe, expect, test } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { makeCertificate } from '../../certificate.ts'
import { type Played, play, recovering } from '../../requests/stage.ts'
import { scenesOf } from '../../requests/suites.ts'
import ways from './secure.mjs'
import { NODES, temporaryFolder } from './setting.ts'

const PROGRAM = new URL('secure.mjs', import.meta.url)
const openssl = outsideProgram('openssl')
const folder = temporaryFolder()
const scenes = scenesOf(Object.keys(ways), [{ times: 10, together: true }])

describe.skipIf(!openssl).each(NODES)('over TLS, on %s', (_, node) => {
  let played: Played
  beforeAll(async () => {
    const certificate = makeCertificate(String(openssl), folder)
    played = await play(node, PROGRAM, scenes, { NODE_EXTRA_CA_CERTS: certificate.path }, certificate)
  }, 180_000)

  test.each(scenes)('$name', ({ name, times, index }) => {
    const { error, log, figures } = played.results[index]
    expect(error).toBeNull()
    expect(log).toHaveLength(3 * times)
    const separate = { attempts: 3 * times, retries: 0, failed: 3 * times }
    expect(figures).toMatchObject(name.startsWith('separate') ? separate : recovering(times))
  })

  test('a certificate that is not trusted fails each try of one call', async () => {
    const loops = scenes.filter(({ name }) => name.startsWith('a loop:')).map(({ name }) => ({ name }))
    const { results } = await play(node, PROGRAM, loops, {}, makeCertificate(String(openssl), folder))
    const failed = { log: [], figures: { attempts: 3, calls: 1, failed: 1 } }
    expect(results).toMatchObject(loops.map(() => failed))
  })
})
