import { beginCall, type Call, shared, warnOnce, watch } from '../recorder/index.ts'
import { endCall, isLayer, sendDirectly, usedAllAttempts } from './call.ts'
import { ownerOf, patchMethod, safely } from './patch.ts'

const LIBRARY = 'aws-sdk'
/** What the SDK's token bucket holds when full. */
const QUOTA_CAPACITY = 500
/** Middleware passes its arguments on by spreading them, which carries this from our outer one to our inner one. */
const CALL = Symbol('retrylens.call')

interface Token {
  getRetryDelay(): number
  $retryLog?: { acquisitionDelay?: number }
}

interface Strategy {
  /** The adaptive strategy keeps its quota in a standard one. */
  standardRetryStrategy?: Strategy
  capacity?: number
  maxAttemptsProvider?: () => Promise<number>
  refreshRetryTokenForRetry(token: Token, failure: { error?: object; errorType: string }): Promise<Token>
}

interface Config {
  serviceId?: string
  maxAttempts(): Promise<number>
  retryStrategy(): Promise<Strategy>
}

type Arguments = { [CALL]?: Call | null }
type Result = { response?: { statusCode?: number } }
type Handler = (args: Arguments) => Promise<Result>

interface Stack {
  add(middleware: (next: Handler, context: { commandName?: string }) => Handler, options: object): void
}

/** One strategy serves all of a client's calls. Only the error that it is asked about says which one it is deciding. */
const callsByError = shared('aws-sdk', () => new WeakMap<object, Call>())

function noteQuota(call: Call, strategy: Strategy | undefined): boolean {
  const available = (strategy?.standardRetryStrategy ?? strategy)?.capacity
  if (typeof available === 'number') call.setQuota(available, QUOTA_CAPACITY)
  return typeof available === 'number'
}

function watchStrategy(strategy: Strategy): void {
  const name = 'refreshRetryTokenForRetry'
  // A strategy of the older kind runs the whole loop itself, and shows neither its waits nor its quota.
  if (!(name in strategy)) return
  patchMethod(
    ownerOf(strategy, name),
    name,
    (original) =>
      function (this: Strategy, token, failure) {
        const call = failure.error && callsByError.get(failure.error)
        if (!call) return original.call(this, token, failure)
        const granted = (next: unknown): void => {
          const { $retryLog } = next as Token
          safely(LIBRARY, () => call.planBackoff((next as Token).getRetryDelay() + ($retryLog?.acquisitionDelay ?? 0)))
          noteQuota(call, this)
        }
        const refused = (): void => {
          // The standard strategy refuses for three reasons, and does not say which. This excludes the other two.
          const isRetryable = failure.errorType === 'THROTTLING' || failure.errorType === 'TRANSIENT'
          if (noteQuota(call, this) && isRetryable && !usedAllAttempts(call)) call.end('quota')
        }
        return watch(() => original.call(this, token, failure), granted, refused)
      },
  )
}

interface Policy {
  strategy?: Strategy
  maxAttempts?: number
}

async function policyOf(config: Config): Promise<Policy> {
  const strategy = await config.retryStrategy()
  safely(LIBRARY, () => watchStrategy(strategy))
  return { strategy, maxAttempts: await (strategy.maxAttemptsProvider?.() ?? config.maxAttempts()) }
}

/** Runs inside the SDK's retry loop and after signing, so a presigned URL, which sends nothing, is no attempt. */
const eachAttempt =
  (next: Handler): Handler =>
  async (args) => {
    const call = args[CALL]
    if (call === undefined)
      warnOnce(LIBRARY, 'A middleware of an AWS client hides its attempts, so they go unrecorded.')
    if (!call) return next(args)
    const attempt = call.attempt()
    try {
      const result = await sendDirectly(attempt, () => next(args))
      // The quota is refilled after this returns, so the success is recorded further out.
      attempt.stop()
      return result
    } catch (error) {
      attempt.fail(error)
      if (error instanceof Object) callsByError.set(error, call)
      throw error
    }
  }

function addTo(stack: Stack, config: Config): void {
  let policy: Policy | undefined
  const wholeCall =
    (next: Handler, context: { commandName?: string }): Handler =>
    async (args) => {
      // If the configuration is at fault, the SDK is about to say so itself.
      policy ??= await policyOf(config).catch(() => undefined)
      const { strategy, maxAttempts } = policy ?? {}
      if (!isLayer(maxAttempts)) return next({ ...args, [CALL]: null })
      const operation = context.commandName?.replace(/Command$/, '') ?? LIBRARY
      const call = beginCall({ kind: 'client', operation, dependency: config.serviceId, library: LIBRARY, maxAttempts })
      try {
        const result = await next({ ...args, [CALL]: call })
        noteQuota(call, strategy)
        call.last?.succeed(result.response?.statusCode)
        call.end()
        return result
      } catch (error) {
        call.last?.fail(error)
        endCall(call, { signal: { aborted: (error as Error | undefined)?.name === 'AbortError' } })
        throw error
      }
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
export function watchAwsRetryModule(exports: RetryModule): RetryModule {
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
