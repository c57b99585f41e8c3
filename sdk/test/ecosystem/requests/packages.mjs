// Packages that retry. Each call fails twice and then succeeds.
import { createOpenAI } from '@ai-sdk/openai'
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3'
import * as azure from '@azure/core-rest-pipeline'
import { Storage } from '@google-cloud/storage'
import { ChatOpenAI } from '@langchain/openai'
import { HttpService } from '@nestjs/axios'
import { Octokit } from '@octokit/core'
import { retry as octokitRetry } from '@octokit/plugin-retry'
import { WebClient } from '@slack/web-api'
import { generateText } from 'ai'
import fetchRetry from 'fetch-retry'
import { ofetch } from 'ofetch'
import promiseRetry from 'promise-retry'
import retry from 'retry'
import { firstValueFrom, retry as rxjsRetry } from 'rxjs'
import superagent from 'superagent'
import { observe } from '../../../dist/index.js'
import { viaFetch } from '../../requests/helpers.mjs'

const flaky = (url, index) => `${url}/things/flaky-${index}`
const QUICK = { retries: 2, minTimeout: 5 }

const langChain = (baseURL) => new ChatOpenAI({ model: 'model', apiKey: 'dummy', configuration: { baseURL } })
const s3 = (endpoint) =>
  new S3Client({
    endpoint,
    region: 'us-east-1',
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
    forcePathStyle: true,
    followRegionRedirects: true,
  })
const getObject = (client, Key) => client.send(new GetObjectCommand({ Bucket: 'bucket', Key }))

export default {
  retry: (url) => (index) =>
    new Promise((resolve, reject) => {
      const operation = retry.operation(QUICK)
      operation.attempt(() =>
        viaFetch(flaky(url, index)).then(resolve, (error) => operation.retry(error) || reject(error)),
      )
    }),
  'promise-retry': (url) => (index) => promiseRetry((again) => viaFetch(flaky(url, index)).catch(again), QUICK),
  superagent: (url) => (index) => superagent.get(flaky(url, index)).retry(2),
  ofetch: (url) => (index) => ofetch(flaky(url, index), { retry: 2, retryDelay: 5 }),
  'fetch-retry': (url) => (index) =>
    fetchRetry(fetch)(flaky(url, index), { retries: 2, retryDelay: 5, retryOn: [503] }),
  "RxJS's retry in NestJS": (url) => (index) =>
    firstValueFrom(new HttpService().get(flaky(url, index)).pipe(rxjsRetry({ count: 2, delay: 5 }))),
  "Azure's pipeline": (url) => {
    const pipeline = azure.createPipelineFromOptions({ retryOptions: { retryDelayInMs: 5 } })
    const client = azure.createDefaultHttpClient()
    return (index) =>
      pipeline.sendRequest(
        client,
        azure.createPipelineRequest({ url: flaky(url, index), allowInsecureConnection: true }),
      )
  },
  "Octokit's plugin": (baseUrl) => {
    const octokit = new (Octokit.plugin(octokitRetry))({ baseUrl, retry: { retryAfterBaseValue: 5 } })
    return (index) => octokit.request(`GET /repos/owner/flaky-${index}`)
  },
  'Cloud Storage': (apiEndpoint) => {
    const storage = new Storage({ apiEndpoint, projectId: 'dummy', retryOptions: { maxRetryDelay: 0.02 } })
    return (index) => storage.bucket('bucket').file(`flaky-${index}`).getMetadata()
  },
  Slack: (url) => {
    const client = new WebClient('dummy', { slackApiUrl: `${url}/api/`, retryConfig: QUICK, logLevel: 'error' })
    return (index) => client.chat.postMessage({ channel: 'channel', text: `flaky-${index}` })
  },
  "Vercel's ai": (baseURL) => {
    const model = createOpenAI({ baseURL, apiKey: 'dummy' }).chat('model')
    return (index) => generateText({ model, prompt: `flaky-${index}` })
  },
  LangChain: (url) => (index) => langChain(url).invoke(`flaky-${index}`),
  'observe around LangChain': (url) => (index) =>
    observe({ operation: 'ask', dependency: 'assistant' }, (attempt) =>
      attempt(() => langChain(url).invoke(`flaky-${index}`)),
    ),
  'S3 follows a region redirect': (url) => async (index) =>
    (await getObject(s3(url), `elsewhere-${index}`)).Body.transformToString(),
  'S3 answers 304': (url) => (index) => getObject(s3(url), `unchanged-${index}`).catch(() => {}),
}
