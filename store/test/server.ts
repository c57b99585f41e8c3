import { join } from 'node:path'
import { documentedGrants } from './grants.ts'
import { ClickHouseNode, type NodeOptions, PASSWORD, xml } from './node.ts'
import { type FaultProxy, startProxy } from './proxy.ts'

export interface TestServer {
  /** Straight to the first node; on a cluster, the same as `proxiedUrl`. */
  url: string
  /** Through `proxy`, for faults and TLS. */
  proxiedUrl: string
  cluster: string | undefined
  /** What tells a command to use it. */
  flags: string[]
  proxy: FaultProxy
  nodes: ClickHouseNode[]
  /** Starts a node that was stopped. */
  restart(node: ClickHouseNode): Promise<void>
  close(): Promise<void>
}

export interface TestServerOptions extends NodeOptions {
  /** Makes a cluster, with this many nodes in each shard. Nothing is replicated, so keep only one of each running. */
  shards?: number[]
  /** Beyond the documented ones. */
  grants?: string[]
  tls?: { key: Buffer; cert: Buffer }
}

/** One real ClickHouse server or a cluster of them, with its data in the folder. Its user has the documented grants. */
export async function startTestServer(folder: string, options: TestServerOptions = {}): Promise<TestServer> {
  const shards = await Promise.all(
    (options.shards ?? [1]).map((length, shard) =>
      Promise.all(Array.from({ length }, (_, replica) => ClickHouseNode.create(join(folder, `${shard}-${replica}`)))),
    ),
  )
  const nodes = shards.flat()
  const cluster = options.shards && 'main'
  const config = (options.config ?? '') + (cluster ? clusterConfig(cluster, shards) : '')
  const restart = (node: ClickHouseNode): Promise<void> =>
    node.start([...documentedGrants(cluster !== undefined), ...(options.grants ?? [])], { ...options, config })
  await Promise.all(nodes.map(restart))
  const proxy = await startProxy(nodes, options.tls)

  const rest = (port: number | undefined): string =>
    `tester:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/retrylens`
  const proxiedUrl = `${options.tls ? 'https' : 'http'}://${rest(proxy.port)}`
  const url = cluster ? proxiedUrl : `http://${rest(nodes[0]?.httpPort)}`
  return {
    url,
    proxiedUrl,
    cluster,
    flags: ['--clickhouse-url', url, ...(cluster ? ['--cluster', cluster] : [])],
    proxy,
    nodes,
    restart,
    async close() {
      proxy.close()
      await Promise.all(nodes.map((node) => node.stop()))
    },
  }
}

function clusterConfig(name: string, shards: ClickHouseNode[][]): string {
  const replica = ({ tcpPort }: ClickHouseNode): string =>
    xml({ replica: xml({ host: '127.0.0.1', port: tcpPort, user: 'tester', password: PASSWORD }) })
  const shard = (nodes: ClickHouseNode[]): string =>
    xml({ shard: xml({ internal_replication: 'true' }) + nodes.map(replica).join('') })
  return xml({ remote_servers: xml({ [name]: shards.map(shard).join('') }) })
}
