import { ASYNC_RETRY } from '../adapters/async-retry.ts'
import { AWS_SDK } from '../adapters/aws-sdk.ts'
import { AXIOS, AXIOS_RETRY } from '../adapters/axios-retry.ts'
import { BULLMQ } from '../adapters/bullmq.ts'
import { COCKATIEL } from '../adapters/cockatiel.ts'
import { EXPONENTIAL_BACKOFF } from '../adapters/exponential-backoff.ts'
import { GAXIOS } from '../adapters/gaxios.ts'
import { GOT } from '../adapters/got.ts'
import { GRPC } from '../adapters/grpc.ts'
import { KY } from '../adapters/ky.ts'
import type { Library } from '../adapters/library.ts'
import { P_RETRY } from '../adapters/p-retry.ts'
import { PROMISE_RETRY } from '../adapters/promise-retry.ts'
import { RETRY } from '../adapters/retry.ts'
import { ANTHROPIC, OPENAI } from '../adapters/stainless.ts'
import { STRIPE } from '../adapters/stripe.ts'
import { UNDICI } from '../adapters/undici.ts'

/** The libraries that `register` hooks. Each is described beside its adapter. */
export const LIBRARIES: Library[] = [
  ANTHROPIC,
  ASYNC_RETRY,
  ...AWS_SDK,
  AXIOS,
  AXIOS_RETRY,
  BULLMQ,
  COCKATIEL,
  EXPONENTIAL_BACKOFF,
  GAXIOS,
  GOT,
  GRPC,
  KY,
  OPENAI,
  P_RETRY,
  PROMISE_RETRY,
  RETRY,
  STRIPE,
  UNDICI,
]
