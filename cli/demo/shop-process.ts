import { spawn } from 'node:child_process'
import { packagePath } from '../../store/package-root.ts'
import { type ServiceName, VERSIONS } from './routes.ts'

/** Longer than the SDK's last export may take. */
const PATIENCE_MS = 15_000

export interface ShopProcess {
  /** Resolves once the service listens. */
  port: Promise<number>
  /** Lets it export its last attempts. */
  stop(): Promise<void>
}

/** Starts a service as a user would start their own: unchanged, with the SDK's preload and a few variables. */
export function startShopProcess(service: ServiceName, endpoint: string, ports: Record<string, number>): ShopProcess {
  // The user's own settings would rename the shop, or send it elsewhere.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(OTEL_|RETRYLENS_|NODE_OPTIONS$)/.test(name))
  const args = ['--require', packagePath('dist/demo/register.cjs'), packagePath(`dist/demo/${service}.js`)]
  const child = spawn(process.execPath, args, {
    env: {
      ...Object.fromEntries(inherited),
      RETRYLENS_ENDPOINT: endpoint,
      OTEL_SERVICE_NAME: service,
      OTEL_RESOURCE_ATTRIBUTES: `deployment.environment.name=demo,service.version=${VERSIONS[service]}`,
      SHOP_SERVICE: service,
      SHOP_PORTS: JSON.stringify(ports),
    },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    // Out of Ctrl-C's reach, so that the demo stops them in order. They also end when it dies.
    detached: true,
  })
  const exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve))
  return {
    port: new Promise((resolve, reject) => {
      child.once('message', resolve)
      void exited.then(() => reject(new Error(`The demo's ${service} service did not start.`)))
    }),
    async stop() {
      if (child.connected) child.disconnect()
      const deadline = setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS)
      await exited
      clearTimeout(deadline)
    },
  }
}
