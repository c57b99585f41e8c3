import { retried, success, testCases } from './run.ts'

const ASSERT = `import assert from 'node:assert/strict'\n`
const AXIOS = `${ASSERT}
  import axios from 'axios'
  import axiosRetry from 'axios-retry'
  const api = axios.create({ baseURL: url })
  const retryDelay = () => 1
`
const RECOVERED = [retried(), retried({ attempt: 2 }), success({ attempt: 3 })]

testCases({
  "axios's interceptors and axios-retry's callbacks see the application's own options, in either order": [
    `${AXIOS}
     const seen = []
     const note = (config) => (seen.push([String(config.adapter), config['axios-retry']?.retryDelay ?? retryDelay]), config)
     const noteError = (error) => Promise.reject((note(error.config), error))
     api.interceptors.request.use(note)
     api.interceptors.response.use(null, noteError)
     axiosRetry(api, { retryDelay, onRetry: (_count, _error, config) => void note(config) })
     api.interceptors.response.use((response) => (note(response.config), response), noteError)
     await api.get('/flaky-1')
     api.defaults.transitional.legacyInterceptorReqResOrdering &&= false
     await api.get('/flaky-2')
     assert.ok(seen.length >= 16)
     for (const each of seen) assert.deepEqual(each, [String(api.defaults.adapter), retryDelay])`,
    [...RECOVERED, ...RECOVERED],
  ],
  'so do transformRequest, an async retryCondition, and the error of a request that is never sent': [
    `${AXIOS}
     const seen = []
     const note = (config) => seen.push([String(config.adapter), config['axios-retry'].retryDelay, config.transformRequest.length])
     const transformRequest = [function (data) { return note(this), data + '!' }]
     const retryCondition = async ({ config }) => (await new Promise(setImmediate), note(config), !config.signal)
     axiosRetry(api, { retryDelay, retryCondition })
     assert.equal((await api.put('/flaky-1', 'hello', { transformRequest })).config.data, 'hello!')
     await api.get('/ok-1', { transformRequest, signal: AbortSignal.abort() }).catch(({ config }) => note(config))
     assert.deepEqual(seen, Array(5).fill([String(api.defaults.adapter), retryDelay, 1]))`,
    [retried(), retried({ attempt: 2, plannedBackoffMs: 1 }), success({ attempt: 3, plannedBackoffMs: 1 })],
  ],
  'an axios interceptor that sets the adapter leaves the call whole': [
    `${AXIOS}
     let sent = 0
     const adapter = (config) => (sent++, axios.getAdapter('http')(config))
     api.interceptors.request.use((config) => Object.assign(config, { adapter }))
     axiosRetry(api, { retryDelay })
     assert.equal((await api.get('/flaky-1')).config.adapter, adapter)
     assert.equal(sent, 3)`,
    RECOVERED,
  ],
  "a request that axios-retry's callback makes is a call of its own": [
    `${AXIOS}
     axiosRetry(api, { retryDelay, onRetry: () => api.get('/ok-1') })
     await api.get('/reset-1')`,
    [retried(), success({ attempt: 1 }), success({ attempt: 2, plannedBackoffMs: 1 })],
  ],
  "ky's hooks see the application's own fetch": [
    `${ASSERT} import ky from 'ky'
     const own = (...args) => fetch(...args)
     const seen = new Set()
     const note = (first, second) => void seen.add((second ?? first.options).fetch)
     const hooks = { beforeRequest: [note], afterResponse: [note], beforeRetry: [(state) => note(state)] }
     await ky(url + '/flaky-1', { fetch: own, hooks, retry: { delay: () => 1 } }).json()
     assert.deepEqual([...seen].filter(Boolean).filter((each) => each !== own), [])`,
    RECOVERED,
  ],
  "p-retry waits on the application's stubbed timer, which sees nothing else": [
    `${ASSERT} import pRetry from 'p-retry'
     const [original, delays] = [setTimeout, []]
     globalThis.setTimeout = (callback, delay) => (delays.push(delay), original(callback, 0))
     await pRetry((attempt) => assert.equal(attempt, 3), { minTimeout: 100 })
     assert.deepEqual(delays, [100, 200])`,
    RECOVERED,
  ],
  'work that throws at once keeps every frame that it has without a loop of ours': [
    `${ASSERT} import pRetry from 'p-retry'
     const work = () => { throw new Error('no') }
     const [inner, middle, outer] = [() => pRetry(work, { retries: 0 }), () => inner(), () => middle()]
     const { stack } = await outer().catch((error) => error)
     assert.equal(stack.match(/\\[eval\\d*\\]/g).length, 5)
     assert.equal(Error.stackTraceLimit, 10)`,
    [{ outcome: 'gave_up' }],
  ],
})
