// gRPC calls to a server in the same process, whose log is printed.
import grpc from '@grpc/grpc-js'
import { each, ignore, loop } from '../../requests/helpers.mjs'

const same = (bytes) => bytes
const log = []
const server = new grpc.Server()
for (const method of ['Policy', 'Loop', 'Separate']) {
  const answer = ({ request }, done) => {
    const line = `${method} ${request}`
    log.push(line)
    const isDown = method === 'Separate' || log.filter((earlier) => earlier === line).length < 3
    done(isDown ? { code: grpc.status.UNAVAILABLE, details: 'scripted' } : null, request)
  }
  server.register(`/shop.Stock/${method}`, answer, same, same, 'unary')
}
const port = await new Promise((resolve) =>
  server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
)
const retryPolicy = {
  maxAttempts: 3,
  initialBackoff: '0.01s',
  maxBackoff: '0.01s',
  backoffMultiplier: 1,
  retryableStatusCodes: ['UNAVAILABLE'],
}
const config = { methodConfig: [{ name: [{ service: 'shop.Stock', method: 'Policy' }], retryPolicy }] }
const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
  'grpc.service_config': JSON.stringify(config),
})
const call = (method, message) =>
  new Promise((resolve, reject) => {
    const done = (error) => (error ? reject(error) : resolve())
    client.makeUnaryRequest(`/shop.Stock/${method}`, same, same, Buffer.from(message), done)
  })

await each(50, (order) => call('Policy', `order ${order}`))
await each(50, (order) => loop(() => call('Loop', `order ${order}`)))
await each(150, () => call('Separate', 'one order').catch(ignore))
server.forceShutdown()
console.log(JSON.stringify(log))
