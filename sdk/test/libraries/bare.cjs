// As clients.cjs, for hand-written loops and for clients that no adapter knows.
const http = require('node:http')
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

module.exports = {
  fetch: ({ url }) =>
    loop(async (id) => {
      const response = await fetch(`${url}/things/${id}`)
      return idOf(response.status, await response.json())
    }),

  'node:http': ({ url }) =>
    loop(async (id) => {
      const response = await new Promise((resolve, reject) => {
        http.request(`${url}/things`, { method: 'POST' }, resolve).on('error', reject).end(id)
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
