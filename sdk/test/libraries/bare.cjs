// As clients.cjs, for hand-written loops and for gRPC.
const { once } = require('node:events')
const http = require('node:http')
const http2 = require('node:http2')
const { promisify } = require('node:util')
const { json } = require('node:stream/consumers')

const loop = (request) => async (id) => {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request(id)
    } catch (error) {
      if (attempt === 3) throw error
      await new Promise((resolve) => setTimeout(resolve, 20))
    }
  }
}

function idOf(status, body) {
  if (status >= 400) throw new Error(`HTTP ${status}`)
  return body.id
}

/** The statuses that a call gets in turn, for the clients that bring a server of their own. */
function scripted() {
  const scripts = { flaky: [503, 503], reset: [503], down: [503, 503, 503], bad: [400, 400, 400] }
  const seen = {}
  return (id) => {
    seen[id] = (seen[id] ?? 0) + 1
    return scripts[id.split('-')[0]]?.[seen[id] - 1] ?? 200
  }
}

module.exports = {
  async 'node:http2'() {
    const statusOf = scripted()
    const server = http2.createServer(({ url, headers }, response) => {
      response.writeHead(statusOf(url.slice(1))).end(JSON.stringify({ id: Object.keys(headers) }))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const session = http2.connect(`http://127.0.0.1:${server.address().port}`)
    return loop(async (id) => {
      const stream = session.request({ ':path': `/${id}` })
      const [headers] = await once(stream, 'response')
      return idOf(headers[':status'], await json(stream))
    })
  },

  async 'grpc-js'({ load }) {
    const { Server, ServerCredentials, Client, credentials } = await load('@grpc/grpc-js')
    const [statusOf, server, same] = [scripted(), new Server(), (bytes) => bytes]
    const answer = ({ request, metadata }, done) => {
      const code = { 503: 14, 400: 3 }[statusOf(String(request))]
      done(code && { code, details: 'scripted' }, Buffer.from(Object.keys(metadata.getMap()).join()))
    }
    server.register('/shop.Stock/Reserve', answer, same, same, 'unary')
    const port = await promisify(server.bindAsync).call(server, '127.0.0.1:0', ServerCredentials.createInsecure())
    // Required by earlier versions.
    server.start()
    const waits = { initialBackoff: '0.02s', maxBackoff: '0.02s', backoffMultiplier: 1 }
    const retryPolicy = { maxAttempts: 3, retryableStatusCodes: [14], ...waits }
    const config = JSON.stringify({ methodConfig: [{ name: [{ service: 'shop.Stock' }], retryPolicy }] })
    const client = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), { 'grpc.service_config': config })
    return (id) => promisify(client.makeUnaryRequest).call(client, '/shop.Stock/Reserve', same, String, Buffer.from(id))
  },

  fetch: ({ url }) =>
    loop(async (id) => {
      const response = await fetch(`${url}/things/${id}`)
      return idOf(response.status, await response.json())
    }),

  'node:http': ({ url }) =>
    loop(async (id) => {
      const response = await new Promise((resolve, reject) => {
        http.request(`${url}/things/${id}`, { method: 'POST' }, resolve).on('error', reject).end(id)
      })
      return idOf(response.statusCode, await json(response))
    }),

  async undici({ load, url }) {
    const { request } = await load('undici')
    return loop(async (id) => {
      const { statusCode, body } = await request(`${url}/things/${id}`)
      return idOf(statusCode, await body.json())
    })
  },

  async axios({ load, url }) {
    const { default: axios } = await load('axios')
    return loop(async (id) => (await axios.get(`${url}/things/${id}`, { proxy: false })).data.id)
  },
}
