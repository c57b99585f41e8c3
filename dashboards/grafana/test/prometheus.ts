import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { freePort } from '../../../store/test/node.ts'

/** What Grafana puts in place of the variables, with All chosen in each. */
const VARIABLES = { __rate_interval: '1m', __range: '1h', environment: '.*', service: '.*', dependency: '.*' }

/** A real Prometheus that scrapes each target every second, and labels it as Kubernetes does a pod. */
export async function startPrometheus(program: string, folder: string, targets: string[]) {
  const job = {
    job_name: 'retrylens',
    scrape_interval: '1s',
    honor_labels: true,
    static_configs: targets.map((target, index) => ({ targets: [target], labels: { pod: `api-${index}` } })),
  }
  writeFileSync(join(folder, 'prometheus.yml'), JSON.stringify({ scrape_configs: [job] }))
  const address = `127.0.0.1:${await freePort()}`
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`]
  const child = spawn(program, flags, { cwd: folder, stdio: 'ignore' })

  async function ask(path: string, params: Record<string, string>, chosen = {}) {
    const filled = Object.entries(params).map(([key, text]) => [
      key,
      text.replace(/\$(\w+)/g, (_, name) => ({ ...VARIABLES, ...chosen })[name]),
    ])
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(filled)}`)).json()
    expect(answer.error).toBeUndefined()
    return answer.data
  }
  const query = async (expr: string, chosen?: object) => (await ask('query', { query: expr }, chosen)).result
  await vi.waitFor(() => query('up'), 50_000)

  return {
    ask,
    query,
    async stop() {
      if (child.kill()) await once(child, 'exit')
    },
  }
}
