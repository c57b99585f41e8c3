// Makes calls through one client and prints all that an application could notice. It ends on a rejection that nobody handles.
import { writeSync } from 'node:fs'
import { basename } from 'node:path'

const framesOf = (error) => String(error.stack).split('\n')
const timers = new Set()
for (const name of ['setTimeout', 'setInterval', 'setImmediate']) {
  const original = globalThis[name]
  globalThis[name] = (...args) => {
    timers.add(`${name} in ${basename(framesOf(new Error())[2]).replace(/:\d+:\d+\)?$/, '')}`)
    return original(...args)
  }
}

const { CLIENTS, CLIENT, UPSTREAM: url } = process.env
const send = await (await import(CLIENTS)).default[CLIENT]({ load: (name) => import(name), url })

/** Calls from further down than a stack shows, so that every frame of ours would cost one of the application's. */
async function application(depth, id) {
  return await (depth === 0 ? send(id) : application(depth - 1, id))
}

const describe = (error) => ({
  type: error.constructor.name,
  message: error.message,
  code: error.code,
  keys: Reflect.ownKeys(error).map(String),
  frames: framesOf(error).filter((frame) => /(witness|clients|bare)\.[cm]js/.test(frame)),
  cause: error.cause instanceof Error ? describe(error.cause) : undefined,
})

const ids = ['ok-1', 'flaky-1', 'down-1', 'reset-1', 'bad-1', 'moved-1']
const endings = await Promise.all(ids.map((id) => application(12, id).catch(describe)))
writeSync(1, JSON.stringify({ endings, timers: [...timers].sort(), stackTraceLimit: Error.stackTraceLimit }))
process.on('exit', (code) => writeSync(1, `\nexit ${code}`))
send('bad-2')
