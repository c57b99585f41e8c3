import { describe, expect, it } from 'vitest'
import { SIGNALS } from '../../alerting/signals/index.ts'
import { packagePath } from '../../store/package-root.ts'
import { describeConfig } from './describe.ts'
import { loadConfig, parseConfig } from './load.ts'
import { configWarnings } from './warnings.ts'

const variable = (name: string) => `\${${name}}`
const ownRules = (yaml: string, env = {}) => parseConfig(yaml, 'f.yaml', env).rules.filter(({ builtIn }) => !builtIn)

function faultOf(yaml: string): string {
  try {
    parseConfig(yaml, 'f.yaml')
  } catch (error) {
    return (error as Error).message
  }
  return 'no fault'
}

describe('a configuration', () => {
  it.each(['', '# nothing yet\n', 'rules:\nchannels:\n'])('has a built-in rule for each signal in %j', (yaml) => {
    expect(parseConfig(yaml).rules.map(({ signal }) => signal)).toEqual(SIGNALS)
  })

  it('keeps the built-in rules beside its own, unless it turns them off', () => {
    const yaml = 'rules: [{ name: many, signal: retry_rate, threshold: 0.2, window: 5m, for: 0s, minAttempts: 100 }]'
    expect(parseConfig(yaml).rules.map(({ signal }) => signal)).toEqual([...SIGNALS, 'retry_rate'])
    expect(parseConfig(`builtInRules: false\n${yaml}`).rules).toMatchObject([
      { threshold: 0.2, windowMs: 300_000, forMs: 0, ignoreNoise: false },
    ])
    expect(parseConfig('builtInRules: false').rules).toEqual([])
  })

  it('joins several lists of rules, and names the line of a fault in a later one', () => {
    const list = (name: string) => `rules:\n  - name: ${name}\n    signal: retry_rate\n`
    expect(ownRules(`rules:\n${list('a')}publicUrl: http://a\n${list('b')}`).map(({ name }) => name)).toEqual([
      'a',
      'b',
    ])
    expect(faultOf(`${list('a')}${list('b')}    for: 5`)).toContain('line 7: rules[1].for')
    expect(faultOf(`${list('a')}rules: 5`)).toContain('line 4: rules: must be a list')
    expect(faultOf('channels: []\nchannels: []')).toContain('line 2: Map keys must be unique')
  })

  it('can add to the built-in rules and replace one, as the example does', () => {
    const env = { SLACK_WEBHOOK_URL: 'https://hooks.example/x', PAGERDUTY_ROUTING_KEY: 'k', HOOK_SECRET: 'c2VjcmV0' }
    const { rules } = loadConfig(packagePath('examples/retrylens.yaml'), env)
    expect(rules).toHaveLength(7)
    expect(rules.filter(({ name }) => name === 'quota-low')).toMatchObject([{ threshold: 0.3 }])
  })

  it('reads variables as values, never as YAML', () => {
    const yaml = `rules:\n  - name: ${variable('A')} $${variable('A')}\n    signal: retry_rate\n    threshold: ${variable('B')}`
    const rules = ownRules(yaml, { A: "x'\nfor: 1h", B: '0.3' })
    expect(rules).toMatchObject([{ name: `x'\nfor: 1h ${variable('A')}`, threshold: 0.3, forMs: 0 }])
  })

  it('is described with its thresholds as they were written', () => {
    const config = parseConfig('rules: [{ name: a, signal: retry_rate, threshold: 12.5% }]')
    expect(describeConfig(config)).toContain('More than 12.5% of attempts')
  })

  it('mutes a service whose name is a number', () => {
    expect(parseConfig('findings: { mute: [{ service: 2024 }] }').findings.mute).toEqual([{ service: '2024' }])
  })

  it('names a no-break space that was pasted after a key', () => {
    expect(faultOf('teams:\n  - name:\u00a0web\n    services: [shop]\n')).toMatch(/line 2: .*no-break space/)
  })

  it('reads lines that end in CR alone', () => {
    expect(parseConfig('# comment\revaluationInterval: 1s\r').evaluationIntervalMs).toBe(1000)
  })

  it('is the same with a byte order mark and CRLF, and keeps the spelling of names that look like numbers', () => {
    const rules = ownRules('\uFEFFrules:\r\n  - name: 007\r\n    signal: retry_rate\r\n    service: 1.10\r\n')
    expect(rules).toMatchObject([{ name: '007', filter: { service: '1.10' } }])
  })
})

describe('a bad configuration', () => {
  const rule = 'rules:\n  - name: a\n    signal: retry_rate\n'
  it.each([
    [
      `${rule}    treshold: 0.2`,
      'line 4: rules[0].treshold: is not a known key; the keys here are name, signal, threshold',
    ],
    [`${rule}    threshold: 20`, 'line 4: rules[0].threshold: must be a share below 1'],
    [`${rule}    threshold: 0,2`, 'line 4: rules[0].threshold: must be a number'],
    [`${rule}    window: 5`, 'line 4: rules[0].window: must be a duration with a unit'],
    [`${rule}    channels: [ops]`, 'line 4: rules[0].channels[0]: there is no channel named "ops"'],
    [`${rule}  - { name: a, signal: error_rate }`, 'line 4: rules[1].name: "a" is used twice'],
    [`${rule}    name: b`, 'line 4: Map keys must be unique'],
    ['rules:\n  - signal: retry_rate', 'line 2: rules[0].name: is required'],
    ['rules:\n\t- name: a', 'line 2: Tabs are not allowed'],
    ['channels:\n  - { name: a, type: email }', 'line 2: channels[0].type: must be one of webhook, slack'],
    [`publicUrl: ${variable('MISSING')}`, 'line 1: publicUrl: the environment variable MISSING is not set'],
    [`channels: [{ url: ${variable('URL')} }]`, 'put quotes around'],
    ['traceUrl: https://traces.example/', 'line 1: traceUrl: must contain {traceId}'],
    ['teams:\n  - { name: a, services: [x], channels: [ops] }', 'line 2: teams[0].channels[0]: there is no channel'],
    ['teams:\n  - { name: a, services: [] }', 'line 2: teams[0].services: must not be empty'],
    ['teams:\n  - { name: a, services: [*-ui] }', 'line 2: a value that starts with * must be in quotes'],
    ['dependencies:\n  - { name: a, host: b }', 'line 2: dependencies[0].host: is not a known key'],
    ['- a', 'line 1: the file: must be a set of keys and values'],
    ['r\0u\0', 'save it as UTF-8'],
  ])('names its line and key: %j', (yaml, fault) => {
    expect(faultOf(yaml)).toContain(fault)
  })

  it.each([
    'channels: [{ name: a, type: webhook, url: "ftp://x/hunter2", secret: "hunter2!" }]',
    'channels:\n  - secret: "hunter2\n',
    'channels:\n  - secret: |hunter2\n',
    'channels:\n  - secret: *hunter2\n',
    'channels:\n  - secret: !hunter2!x\n',
  ])('does not repeat a secret: %j', (yaml) => {
    expect(faultOf(yaml)).toMatch(/^f\.yaml/)
    expect(faultOf(yaml)).not.toContain('hunter2')
  })

  it('says when the file cannot be read', () => {
    expect(() => loadConfig('no-such.yaml')).toThrow('no-such.yaml: cannot read the file (ENOENT)')
  })
})

describe('a valid configuration', () => {
  const chat = "channels: [{ name: chat, type: slack, url: 'http://127.0.0.1/', minSeverity: critical }]\n"
  it.each([
    ["teams: [{ name: a, services: ['pay-.*'] }]", 'team a: "pay-.*" is not read as a regular expression'],
    ["teams: [{ name: a, services: ['pay-?'] }]", 'is not read as a regular expression or a glob'],
    ["teams: [{ name: a, services: ['cart, search'] }]", 'is one name with a comma in it'],
    ["teams: [{ name: a, services: ['!cart'] }]", 'cannot leave names out'],
    [
      "teams: [{ name: a, services: ['pay*'] }, { name: b, services: ['pay-*'] }]",
      'team b: "pay-*" gives it no service',
    ],
    ['teams: [{ name: a, services: [cart] }, { name: b, services: [cart] }]', 'team a comes first'],
    ["dependencies: [{ name: a, hosts: ['https://a.internal'] }]", 'dependency a: "https://a.internal" is a URL'],
    ["rules: [{ name: r, signal: error_rate, service: 'a|b' }]", 'rule r, service: "a|b" is not read as'],
    ["findings: { mute: [{ service: '^batch' }] }", 'findings.mute[0], service'],
    ['rules: [{ name: retry_rate, signal: retry_rate }]', 'whose name is retry-rate'],
    ['rules: [{ name: retry-rate, signal: retry_rate, dependency: a }]', 'replaces the built-in rule for every series'],
    [`${chat}rules: [{ name: r, signal: quota_low, channels: [chat] }]`, 'its channels take only critical alerts'],
    [`${chat}teams: [{ name: a, services: [x], channels: [chat] }]`, 'nobody hears of a service that no team owns'],
  ])('is warned of what it cannot mean: %j', (yaml, warning) => {
    expect(configWarnings(parseConfig(yaml))).toEqual([expect.stringContaining(warning)])
  })

  it('is not warned of ordinary patterns', () => {
    const yaml = `${chat}
teams: [{ name: a, services: ['pay-*', billing] }, { name: b, services: [pay-ui, '*'] }]
dependencies: [{ name: c, hosts: ['checkout.*.svc.cluster.local', 'lb.internal:8443', '[::1]:80'] }]
rules: [{ name: r, signal: error_rate, service: 'checkout-*', operation: 'GET /a/{id}?b,c' }]`
    expect(configWarnings(parseConfig(yaml))).toEqual([])
  })
})
