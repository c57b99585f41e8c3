import { once } from 'node:events'
import { createRequire } from 'node:module'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import { createOpenAI } from '@ai-sdk/openai'
import { Octokit } from '@octokit/core'
import { generateText } from 'ai'
import { Redis } from 'ioredis'
import kafkajs from 'kafkajs'
import { MongoClient, MongoServerError } from 'mongodb'
import mysql from 'mysql2/promise'
import pg from 'pg'
import { createClient } from 'redis'
import { describe, expect, onTestFinished, test } from 'vitest'
import { outsideProgram } from '../../../../test/outside.ts'
import { classifyError, isRetryable } from '../../../src/classify/index.ts'
import { closedEndpoint } from '../../program.ts'
import { startRedis } from '../../redis.ts'
import { startUpstream } from '../../upstream.ts'

const require = createRequire(import.meta.url)
const host = '127.0.0.1'
const classOf = (work: Promise<unknown>) =>
  work.then(
    () => 'no failure',
    (error) => classifyError(error).errorClass,
  )

async function listen(onConnection: (socket: Socket) => void) {
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => {}))
    onConnection(socket)
  })
  const sockets = new Set<Socket>()
  await once(server.listen(0, host), 'listening')
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
    server.close()
  })
  return (server.address() as AddressInfo).port
}
const silent = () => listen(() => {})
const hangingUp = () => listen((socket) => socket.resume().end())

describe('pg', () => {
  /** Lets anybody in (AuthenticationOk, ReadyForQuery), and leaves the first query to `onQuery`. */
  const postgres = (onQuery: (socket: Socket) => void) =>
    listen((socket) =>
      socket.once('data', () => {
        socket.write(Buffer.from('R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I', 'latin1'))
        socket.once('data', () => onQuery(socket))
      }),
    )
  const poolAt = (port: number, options = {}) => new pg.Pool({ host, port, user: 'dummy', ...options })

  test('a lost connection is transient', async () => {
    expect(await classOf(poolAt(await postgres((socket) => socket.end())).query('SELECT 1'))).toBe('transient')
  })

  test('a query, a connection and a wait for the pool time out', async () => {
    const port = await postgres(() => {})
    expect(await classOf(poolAt(port, { query_timeout: 50 }).query('SELECT 1'))).toBe('timeout')
    expect(await classOf(poolAt(await silent(), { connectionTimeoutMillis: 50 }).connect())).toBe('timeout')
    const full = poolAt(port, { max: 1 })
    ;(await full.connect()).on('error', () => {})
    full.options.connectionTimeoutMillis = 50
    expect(await classOf(full.connect())).toBe('timeout')
  })
})

describe('mysql2', () => {
  test('a lost connection is transient, and a silent server a timeout', async () => {
    expect(await classOf(mysql.createConnection({ host, port: await hangingUp() }))).toBe('transient')
    expect(await classOf(mysql.createConnection({ host, port: await silent(), connectTimeout: 50 }))).toBe('timeout')
  })

  test.each([
    [1040, 'transient'],
    [1053, 'transient'],
    [1203, 'transient'],
    [1205, 'timeout'],
    [1213, 'transient'],
    [1226, 'throttle'],
    [3024, 'timeout'],
    [1045, 'permanent'],
  ])("the server's error %i is %s", async (number, errorClass) => {
    const packet = Buffer.from([5, 0, 0, 0, 0xff, number & 255, number >> 8, 110, 111])
    const port = await listen((socket) => socket.write(packet))
    expect(await classOf(mysql.createConnection({ host, port }))).toBe(errorClass)
  })
})

describe('mongodb', () => {
  test('no server to be found is transient', async () => {
    const client = new MongoClient(`mongodb://${host}:${await hangingUp()}`, { serverSelectionTimeoutMS: 100 })
    expect(await classOf(client.connect())).toBe('transient')
  })

  test('whatever the driver would read again can be retried', () => {
    const { MONGODB_ERROR_CODES, isRetryableReadError } = require('mongodb/lib/error.js')
    const errors = Object.values<number>(MONGODB_ERROR_CODES).map((code) => new MongoServerError({ code }))
    const retried = errors.filter(isRetryableReadError)
    expect(retried.length).toBeGreaterThan(10)
    expect(retried.filter((error) => !isRetryable(classifyError(error).errorClass))).toEqual([])
  })

  test.each([
    [{ code: 11000 }, 'permanent'],
    [{ code: 50 }, 'timeout'],
    [{ code: 251, errorLabels: ['TransientTransactionError'] }, 'transient'],
    [{ code: 462, errorLabels: ['SystemOverloadedError'] }, 'throttle'],
  ])('%j is %s', (reply, errorClass) => {
    expect(classifyError(new MongoServerError(reply)).errorClass).toBe(errorClass)
  })
})

describe('kafkajs', () => {
  test('every error of the protocol that the client retries can be retried', () => {
    const { errorCodes, createErrorFromCode } = require('kafkajs/src/protocol/error.js')
    const errors = errorCodes.map(({ code }: { code: number }) => createErrorFromCode(code))
    const retriable = errors.filter((error: { retriable: boolean }) => error.retriable)
    expect(retriable.length).toBeGreaterThan(20)
    expect(retriable.filter((error: Error) => !isRetryable(classifyError(error).errorClass))).toEqual([])
    expect(classifyError(createErrorFromCode(29))).toMatchObject({ errorClass: 'permanent' })
  })

  test('a broker that hangs up is transient, also once the client has given up', async () => {
    const kafka = new kafkajs.Kafka({ brokers: [`${host}:${await hangingUp()}`], logLevel: 0, retry: { retries: 0 } })
    expect(await classOf(kafka.admin().connect())).toBe('transient')
  })
})

const redisServer = outsideProgram('redis-server')

test.skipIf(!redisServer)("Redis's replies and timeouts, through both clients", async () => {
  const { socket, stop } = await startRedis(redisServer as string)
  const [io, hasty] = [new Redis(socket), new Redis(socket)]
  const official = await createClient({ socket: { path: socket, tls: false } }).connect()
  onTestFinished(() => {
    for (const client of [io, hasty]) client.disconnect()
    official.destroy()
    return stop()
  })
  const both = (...command: [string, ...string[]]) =>
    Promise.all([classOf(io.call(...command)), classOf(official.sendCommand(command))])
  await hasty.set('text', 'a')
  hasty.options.commandTimeout = 20
  expect(await both('LPUSH', 'text', 'b')).toEqual(['permanent', 'permanent'])
  expect(await classOf(hasty.blpop('empty', 0))).toBe('timeout')
  await io.config('SET', 'min-replicas-to-write', '1')
  expect(await both('SET', 'text', 'b')).toEqual(['transient', 'transient'])
})

test('ioredis without a server is transient', async () => {
  const client = new Redis({ host, port: await hangingUp(), maxRetriesPerRequest: 0 }).on('error', () => {})
  onTestFinished(() => client.disconnect())
  expect(await classOf(client.get('key'))).toBe('transient')
})

test.each([
  [{ status: 403, headers: { 'retry-after': '60' }, json: {} }, 'throttle'],
  [{ status: 403, json: { message: 'You have exceeded a secondary rate limit' } }, 'throttle'],
  [{ status: 403, json: { message: 'Resource not accessible by integration' } }, 'permanent'],
  [{ status: 200, json: { errors: [{ type: 'RATE_LIMITED', message: 'no' }] } }, 'throttle'],
])("GitHub's %j is %s", async (step, errorClass) => {
  const { url } = await startUpstream([step])
  expect(await classOf(new Octokit({ baseUrl: url }).graphql('{ viewer { login } }'))).toBe(errorClass)
})

test("Octokit's own 500 for a refused connection is no status", async () => {
  const request = new Octokit({ baseUrl: await closedEndpoint() }).request('GET /user')
  expect(await request.catch(classifyError)).toMatchObject({ errorType: 'ECONNREFUSED', statusCode: undefined })
})

test("Vercel's ai keeps an unpaid bill apart from a throttle", async () => {
  const failure = async (code: string) => {
    const step = { status: 429, headers: { 'retry-after': '2' }, json: { error: { message: 'no', code } } }
    const model = createOpenAI({ baseURL: (await startUpstream([step])).url, apiKey: 'dummy' }).chat('m')
    return generateText({ model, prompt: 'hello', maxRetries: 0 }).catch(classifyError)
  }
  expect(await failure('insufficient_quota')).toMatchObject({ errorClass: 'permanent' })
  expect(await failure('rate_limit_exceeded')).toMatchObject({ errorClass: 'throttle', retryAfterMs: 2000 })
})
