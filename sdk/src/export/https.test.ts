import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { type AddressInfo, connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { createServer } from 'node:tls'
import { describe, expect, onTestFinished, test } from 'vitest'
import { outsideProgram } from '../../../test/outside.ts'
import { makeCertificate } from '../../test/certificate.ts'
import { runProgram, sinkForTest } from '../../test/program.ts'

const openssl = outsideProgram('openssl')

/** A sink behind TLS, with a certificate that nothing trusts yet. */
async function secureSink() {
  const folder = mkdtempSync(join(tmpdir(), 'retrylens-tls-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const { key, cert, path } = makeCertificate(String(openssl), folder)
  const sink = await sinkForTest()
  const server = createServer({ key, cert }, (socket) =>
    pipeline(socket, connect(Number(new URL(sink.endpoint).port), '127.0.0.1'), socket, () => {}),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const endpoint = `https://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    sink,
    certificate: path,
    env: { RETRYLENS_ENDPOINT: endpoint, RETRYLENS_INGEST_TOKEN: 'ours' },
  }
}

const PROGRAM = `
  import { observe } from '@retrylens/sdk'
  import { start } from '@retrylens/sdk/node'
  const call = () => observe({ operation: 'work' }, (attempt) => attempt(() => 1))
  const telemetry = start()
  call()
  await telemetry.flush()
  call()
`

describe.skipIf(!openssl)('over HTTPS', () => {
  test('attempts arrive, by a flush and at the end', async () => {
    const { sink, certificate, env } = await secureSink()
    const result = await runProgram(PROGRAM, { env: { ...env, NODE_EXTRA_CA_CERTS: certificate } })
    expect(result.code).toBe(0)
    await expect.poll(() => sink.figures().attempts).toBe(2)
    expect(sink.requests[0].headers.authorization).toBe('Bearer ours')
  })

  test('a collector that is not trusted gets nothing, and the user is told why', async () => {
    const { sink, env } = await secureSink()
    expect(await runProgram(PROGRAM, { env })).toMatchObject({ code: 0, stderr: expect.stringMatching(/self.signed/) })
    expect(sink.requests).toEqual([])
  })
})
