import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { outsideProgram } from '../../test/outside.ts'
import { openStore } from '../index.ts'
import { record, scratchDir } from '../test/open.ts'
import { startTestServer } from '../test/server.ts'

const openssl = outsideProgram('openssl')

test.skipIf(!openssl || !outsideProgram('python3'))(
  'a server behind TLS works once its certificate is trusted, and not before',
  async () => {
    const dataDir = scratchDir()
    const [key, cert] = [join(dataDir, 'key.pem'), join(dataDir, 'cert.pem')]
    const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
    execFileSync(openssl, [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' })
    const server = await startTestServer(dataDir, { tls: { key: readFileSync(key), cert: readFileSync(cert) } })

    await expect(openStore({ dataDir, clickhouseUrl: server.proxiedUrl })).rejects.toThrow(/self-signed certificate/)
    const store = await openStore({ dataDir, clickhouseUrl: server.proxiedUrl, clickhouseCaFile: cert })
    await record(store, [{}])
    expect((await store.figures({ from: 0, to: Date.now() })).rows[0].attempts).toBe(1)
    await store.close()
    await server.close()
    rmSync(dataDir, { recursive: true })
  },
)
