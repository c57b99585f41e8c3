import grpc from '@grpc/grpc-js/package.json' with { type: 'json' }
import { gaveUp, retried, success, testCases } from './run.ts'

const GRPC = `
  import grpc from '@grpc/grpc-js'
  const same = (bytes) => bytes
  const server = new grpc.Server()
  const seen = {}
  const answer = ({ request }, done) => {
    const script = String(request).split(',')
    const code = script[(seen[request] = (seen[request] ?? -1) + 1)] ?? script.at(-1)
    if (code !== 'hang') done(code === 'OK' ? null : { code: grpc.status[code], details: 'scripted' }, request)
    else hung?.()
  }
  let hung
  server.register('/shop.Stock/Reserve', answer, same, same, 'unary')
  const port = await new Promise((resolve) => server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => resolve(port)))
  server.start()
  const retryPolicy = { maxAttempts: 3, initialBackoff: '0.01s', maxBackoff: '0.01s', backoffMultiplier: 1, retryableStatusCodes: ['UNAVAILABLE'] }
  const connect = (config = { methodConfig: [{ name: [{ service: 'shop.Stock' }], retryPolicy }] }) =>
    new grpc.Client('127.0.0.1:' + port, grpc.credentials.createInsecure(), { 'grpc.service_config': JSON.stringify(config) })
  const call = (stub, script, options = {}) => new Promise((resolve) => {
    const sent = stub.makeUnaryRequest('/shop.Stock/Reserve', same, same, Buffer.from(script), options, resolve)
    if (options.cancels) hung = () => sent.cancel()
  })
`
const run = (body: string) => `${GRPC} ${body}; server.forceShutdown()`
const NAMED = { operation: 'shop.Stock/Reserve', library: '@grpc/grpc-js', maxAttempts: 3 }

testCases({
  "a service config's retries are one call": [
    run(`await call(connect(), 'UNAVAILABLE,UNAVAILABLE,OK')`),
    [retried({ ...NAMED, errorType: 'UNAVAILABLE' }), retried({ attempt: 2 }), success({ ...NAMED, attempt: 3 })],
  ],
  'a refusal, a deadline and a cancel each stop a call in their own way': [
    run(`const stub = connect()
         await call(stub, 'INVALID_ARGUMENT')
         await call(stub, 'hang', { deadline: Date.now() + 200 })
         await call(stub, 'hang,hang', { cancels: true })`),
    [gaveUp('permanent'), gaveUp('time_budget', { errorClass: 'timeout' }), gaveUp('aborted')],
  ],
  'a server that is down fails every attempt, though no stream opens': [
    run(`await new Promise((resolve) => server.tryShutdown(resolve))
         await call(connect(), 'OK')`),
    [retried({ errorType: 'ECONNREFUSED' }), retried(), gaveUp('max_attempts', { errorClass: 'transient' })],
  ],
  'a loop around a client without a policy is one call': [
    run(`const stub = connect({})
         while (await call(stub, 'UNAVAILABLE,OK')) await new Promise((resolve) => setTimeout(resolve, 5))`),
    [retried(), success({ attempt: 2 })],
  ],
})

// In version 1.9, a call whose retry is throttled never ends.
if (!grpc.version.startsWith('1.9.')) {
  testCases({
    'retry throttling is a quota': [
      run(`const retryThrottling = { maxTokens: 2, tokenRatio: 0.1 }
         await call(connect({ methodConfig: [{ name: [{ service: 'shop.Stock' }], retryPolicy }], retryThrottling }), 'UNAVAILABLE')`),
      [gaveUp('quota', { quotaAvailable: 1, quotaCapacity: 2 })],
    ],
  })
}
