// Makes every kind of call through one client.
const clients = require('./clients.cjs')

const KINDS = ['ok', 'flaky', 'throttled', 'down', 'reset', 'bad']

module.exports = async function traffic(load, hand) {
  const { withCorrelationId } = await load('@retrylens/sdk')
  const send = await clients[process.env.CLIENT]({ load, hand, url: process.env.UPSTREAM })
  const call = (id) => withCorrelationId(id, () => send(id)).catch(() => {})
  for (const kind of KINDS) await call(`${kind}-0`)
  await Promise.all(Array.from({ length: 50 }, (_, index) => call(`${KINDS[index % KINDS.length]}-${index + 1}`)))
  // The same request again and again, in turn and at once, is not retrying.
  for (let poll = 0; poll < 3; poll++) await call('poll-0')
  await Promise.all([call('poll-1'), call('poll-1'), call('poll-1')])
  for (const page of [0, 1, 2]) await call(`page-${page}`)
  if (process.env.REDIRECTS) await call('moved-100')
}
