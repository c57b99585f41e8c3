import { textField } from '../classify/field.ts'
import { classifyStatus, type HeadersLike } from '../classify/index.ts'
import { type Call, watch } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endCall, explainLast } from './call.ts'
import type { Library, Source } from './library.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = 'stripe'
/** Where `_request` takes its options. The callback is the first function after them. */
const OPTIONS = 5

interface HttpResponse {
  getStatusCode(): number
  getHeaders(): HeadersLike
}

interface HttpClient {
  getClientName(): string
  makeRequest(
    host: string,
    port: string | number,
    path: string,
    method: string,
    headers: HeadersLike,
    ...rest: unknown[]
  ): Promise<HttpResponse>
}

interface Sender {
  _stripe: { getApiField(name: string): unknown }
  _request(...args: unknown[]): unknown
  _getSleepTimeInMS(...args: unknown[]): number
  _getMaxNetworkRetries(settings: object): number
}

function watchHttpClient(call: Call, client: HttpClient): HttpClient {
  const makeRequest: HttpClient['makeRequest'] = (...args) => {
    const [host, port, path, method, headers] = args
    describeRequest(call, { method, url: path, base: `https://${host}:${port}`, headers })
    const attempt = call.attempt()
    const answered = (response: unknown): void => {
      attempt.statusCode = (response as HttpResponse).getStatusCode()
      // A good status is a success only once its body has been read.
      if (attempt.statusCode < 400) attempt.stop()
      else attempt.failAs(classifyStatus(attempt.statusCode, (response as HttpResponse).getHeaders()))
    }
    return watch(
      () => attempt.run(() => client.makeRequest(...args)),
      (response) => safely(LIBRARY, () => answered(response)),
      (error) => attempt.fail(error),
    )
  }
  return { makeRequest, getClientName: () => client.getClientName() }
}

/** The retry loop lives in closures, but reaches everything through `this`. So each call gets a view of its own. */
function viewFor(call: Call, sender: Sender): Sender {
  const stripe = sender._stripe
  const getApiField = (name: string): unknown => {
    const value = stripe.getApiField(name)
    return name === 'httpClient' ? watchHttpClient(call, value as HttpClient) : value
  }
  const view: Sender = Object.create(sender)
  view._stripe = new Proxy(stripe, {
    get: (_, name) => (name === 'getApiField' ? getApiField : Reflect.get(stripe, name)),
  })
  const getSleepTime = (...args: unknown[]): number => {
    const delay = sender._getSleepTimeInMS(...args)
    call.planBackoff(delay)
    return delay
  }
  view._getSleepTimeInMS = getSleepTime
  return view
}

function finish(call: Call, error: unknown): void {
  const { last } = call
  if (!error) last?.succeed(last.statusCode)
  else if (last?.failure) explainLast(call, error)
  else last?.fail(error)
  endCall(call)
}

function follow(source: Source, sender: Sender, args: unknown[]): [Sender, unknown[]] | undefined {
  const at = args.findIndex((argument, index) => index > OPTIONS && typeof argument === 'function')
  if (at < 0) throw new Error('_request has no callback')
  const settings = (args[OPTIONS] as { settings?: object } | undefined)?.settings ?? {}
  const call = beginRequest(source, attemptsFor(sender._getMaxNetworkRetries(settings)))
  if (!call) return undefined
  const callback = (error: undefined, ...rest: unknown[]): unknown => {
    finish(call, error)
    return (args[at] as (...args: unknown[]) => unknown)(error, ...rest)
  }
  return [viewFor(call, sender), args.with(at, callback)]
}

/** Records every client's calls, given the prototype of stripe's private `RequestSender`. */
function watchStripeSender(prototype: object, libraryVersion: string | undefined): void {
  const source = { library: LIBRARY, libraryVersion }
  expectMethods(prototype, '_getSleepTimeInMS', '_getMaxNetworkRetries')
  patchMethod(
    prototype as Sender,
    '_request',
    (original) =>
      function (this: Sender, ...args) {
        const [sender, watchedArgs] = safely(LIBRARY, () => follow(source, this, args)) ?? [this, args]
        return original.apply(sender, watchedArgs)
      },
  )
}

/**
 * Records the attempts of this Stripe client and of all others, and returns it.
 *
 * @example
 * const stripe = watchStripe(new Stripe(key))
 */
export function watchStripe<Client extends object>(client: Client): Client {
  safely(LIBRARY, () =>
    watchStripeSender(Object.getPrototypeOf(Reflect.get(client, '_requestSender')), textField(client, 'VERSION')),
  )
  return client
}

export const STRIPE: Library = {
  name: LIBRARY,
  majors: [12, 23],
  patches: [
    {
      files: ['cjs/RequestSender.js', 'esm/RequestSender.js'],
      target: 'RequestSender.prototype',
      late: (exports) => exports.RequestSender?.prototype,
      adapter: watchStripeSender,
    },
  ],
}
