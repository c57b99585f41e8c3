import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

/** A self-signed certificate for 127.0.0.1. A program trusts it when NODE_EXTRA_CA_CERTS names `path`. */
export function makeCertificate(openssl: string, folder: string) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=loopback'
  const words = [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1']
  execFileSync(openssl, words, { cwd: folder, stdio: 'ignore' })
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)))
  return { key, cert, path: join(folder, 'cert') }
}

export type Certificate = ReturnType<typeof makeCertificate>
