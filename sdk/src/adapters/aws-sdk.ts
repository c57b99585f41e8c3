import { field } from '../classify/field.ts'
import { type HeadersLike, readHeader } from '../classify/index.ts'
import { activeAttempt, beginCall, type Call, warnOnce, watch } from '../recorder/index.ts'
import { callsByError, LIBRARY, noteQuota, type Strategy, watchStrategy } from './aws-strategy.ts'
import { type Ending, endCall, isLayer } from './call.ts'
import { type Library, replacingExports } from './library.ts'
import { ownerOf, patchMethod, safely } from './patch.ts'

const CLIENT_VERSION = /\bapi\/[\w-]+[#/](\d[\d.]*)/
/** Middleware passes its arguments on by spreading them, which carries this from our outer one to our inner one. */
const CALL = Symbol('retrylens.call')

interface RequestHandler {
  handle(request: unknown, options?: { abortSignal?: Ending['signal'] }): unknown
}

interface Config {
  requestHandler: RequestHandler
  followRegionRedirects?: boolean
  serviceId?: string
  maxAttempts(): Promise<number>
  retryStrategy(): Promise<Strategy>
}

type Arguments = { [CALL]?: Call | null; request?: { headers?: HeadersLike; path?: string } }
type Result = { response?: { statusCode?: number } }
type Handler = (args: Arguments) => Promise<Result>

interface Stack {
  add(middleware: (next: Handler, context: { commandName?: string }) => Handler, options: object): void
}

/** The caller's signal passes no middleware, and earlier releases leave its reason out of their error. */
const signals = new WeakMap<Call, Ending['signal']>()

function watchSignals(handler: RequestHandler): void {
  if (!/^NodeHttp2?Handler$/.test(handler.constructor.name)) return
  patchMethod(
    ownerOf(handler, 'handle'),
    'handle',
    (original) =>
      function (this: RequestHandler, ...args) {
        const signal = args[1]?.abortSignal
        const call = signal && activeAttempt()?.call
        if (call) signals.set(call, signal)
        return original.apply(this, args)
      },
  )
}

interface Policy {
  strategy?: Strategy
  maxAttempts?: number
  /** That of the client's package, which only its requests tell. */
  version?: string | undefined
}

async function policyOf(config: Config): Promise<Policy> {
  const strategy = await config.retryStrategy()
  safely(LIBRARY, () => watchStrategy(strategy))
  safely(LIBRARY, () => watchSignals(config.requestHandler))
  return { strategy, maxAttempts: await (strategy.maxAttemptsProvider?.() ?? config.maxAttempts()) }
}

/** The status of an answer that the SDK throws, though nothing went wrong: "not modified", or a redirect that it follows. */
function harmlessStatus(error: unknown, config: Config, operation: string): number | undefined {
  const status = field(error, '$metadata', 'httpStatusCode')
  if (status === 304) return status
  if (!config.followRegionRedirects || !field(error, '$response', 'headers', 'x-amz-bucket-region')) return undefined
  const meansRedirect = operation === 'HeadBucket' || field(error, 'name') === 'IllegalLocationConstraintException'
  return status === 301 || (status === 400 && meansRedirect) ? status : undefined
}

// No middleware here is an async function, which would take a frame from the stack of every error.
function addTo(stack: Stack, config: Config): void {
  let policy: Policy | undefined

  /** Runs inside the SDK's retry loop and after signing, so a presigned URL, which sends nothing, is no attempt. */
  const eachAttempt =
    (next: Handler): Handler =>
    (args) => {
      const call = args[CALL]
      if (call === undefined)
        warnOnce(
          LIBRARY,
          'A middleware of an AWS client hides its calls, so their stop reasons and quota go unrecorded.',
        )
      if (!call || !policy) return next(args)
      policy.version ??= CLIENT_VERSION.exec(readHeader(args.request?.headers, 'user-agent') ?? '')?.[1]
      call.libraryVersion = policy.version
      call.url = args.request?.path
      const attempt = call.attempt()
      const failed = (error: unknown): void => {
        const status = harmlessStatus(error, config, call.operation)
        if (status === undefined) attempt.fail(error)
        else attempt.succeed(status)
        if (error instanceof Object) callsByError.set(error, call)
      }
      // The quota is refilled after this returns, so the success is recorded further out.
      return watch(
        () => attempt.run(next, args),
        () => attempt.stop(),
        failed,
      )
    }

  const wholeCall = (next: Handler, context: { commandName?: string }): Handler => {
    const send: Handler = (args) => {
      const { strategy, maxAttempts } = policy ?? {}
      if (!policy || !isLayer(maxAttempts)) return next({ ...args, [CALL]: null })
      const operation = context.commandName?.replace(/Command$/, '') ?? LIBRARY
      const call = beginCall({ kind: 'client', operation, dependency: config.serviceId, library: LIBRARY, maxAttempts })
      const succeeded = (result: unknown): void => {
        noteQuota(call, strategy)
        call.last?.succeed((result as Result).response?.statusCode)
        call.end()
      }
      const failed = (error: unknown): void => {
        call.last?.fail(error)
        endCall(call, {
          signal: signals.get(call) ?? {
            aborted: field(error, 'name') === 'AbortError',
            reason: field(error, 'cause'),
          },
        })
      }
      return watch(() => next({ ...args, [CALL]: call }), succeeded, failed)
    }
    const learnPolicy = (found: Policy): void => {
      policy ??= found
    }
    // If the configuration is at fault, the SDK is about to say so itself.
    return (args) =>
      policy
        ? send(args)
        : policyOf(config)
            .then(learnPolicy, () => {})
            .then(() => send(args))
  }
  stack.add(wholeCall, { name: 'retrylensCall', step: 'build', priority: 'low', override: true })
  stack.add(eachAttempt, { name: 'retrylensAttempt', step: 'deserialize', priority: 'high', override: true })
}

/**
 * Records the attempts of an AWS SDK v3 client, and returns it.
 *
 * @example
 * const dynamo = watchAwsClient(new DynamoDBClient({}))
 */
export function watchAwsClient<Client extends { config: object; middlewareStack: object }>(client: Client): Client {
  safely(LIBRARY, () => addTo(client.middlewareStack as Stack, client.config as Config))
  return client
}

interface RetryModule {
  getRetryPlugin(config: Config): { applyToStack(stack: Stack): void }
}

/** Returns the SDK's retry module with a `getRetryPlugin`, which every client calls, that adds our middleware too. */
function watchAwsRetryModule(exports: RetryModule): RetryModule {
  // Some releases export through getters that cannot be redefined.
  const descriptors = Object.getOwnPropertyDescriptors(exports)
  descriptors.getRetryPlugin = { value: exports.getRetryPlugin, enumerable: true, configurable: true }
  const copy = Object.defineProperties({}, descriptors) as RetryModule
  patchMethod(copy, 'getRetryPlugin', (original) => (config) => ({
    applyToStack(stack) {
      original(config).applyToStack(stack)
      safely(LIBRARY, () => addTo(stack, config))
    },
  }))
  return copy
}

const holderOfRetries = (name: string, majors: Library['majors'], file: string): Library => ({
  name,
  majors,
  commonJs: true,
  patches: [replacingExports(file, watchAwsRetryModule)],
})

/** The retry middleware has moved from package to package. */
export const AWS_SDK: Library[] = [
  { ...holderOfRetries('@smithy/core', [1, 3], 'dist-cjs/submodules/retry/index.js'), optional: true },
  holderOfRetries('@smithy/middleware-retry', [1, 4], 'dist-cjs/index.js'),
  holderOfRetries('@aws-sdk/middleware-retry', [3, 3], 'dist-cjs/index.js'),
]
