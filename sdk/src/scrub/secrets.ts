export const HIDDEN = '[redacted]'

const SECRET_NAME =
  '(?:pass(?:word|wd|phrase)?|pwd|secret|token|signature|credentials?|(?:api|access|account|private|secret|auth|license|subscription)[-_ ]?key|session[-_]?id)'
const SECRET_CLUE = /pass|pwd|secret|token|signature|credential|key|session/i
/** What stands between a name and its value in a header, a setting, JSON, or JSON inside a JSON string. */
const IS = String.raw`\\?["']?\s{0,4}[:=]>?\s{0,4}`
const QUOTED = String.raw`\\"(?:[^\\]|\\{2,3}.)*(?:\\")?|"(?:[^"\\]|\\.)*"?|'[^']*'?`

/**
 * A pattern is tried only on text that has its clue, which most text has not. Every repeat in a pattern is bounded or
 * starts at a fixed word, so no text makes it slow.
 */
type Rule = [clue: RegExp, pattern: RegExp, replacement: string]

/** Secrets and personal data that their form gives away. */
const BY_FORM: Rule[] = [
  [/-----B/, /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}-----)?/g, HIDDEN],
  // In a URL: the user and password, which may hold an unescaped "@" or "/", and every query or fragment value.
  [/@/, /(:\/\/)(?:[^\s/]{1,512}|[^\s/:@]{0,128}:(?!\d+[/?])[^\s@]{1,256})@/g, `$1${HIDDEN}@`],
  [/[?&#]/, /([?&#][\w.%[\]-]{1,64}=)[^\s&#"'<>]+/g, `$1${HIDDEN}`],
  // The same in a URL that is itself encoded.
  [/%3D/i, /(%(?:3F|26)[\w.-]{1,64}%3D)[^\s&#"'<>]+/gi, `$1${HIDDEN}`],
  [
    /slack\.|discord|telegram\./,
    /(hooks\.slack\.com\/[a-z]{1,16}\/|discord(?:app)?\.com\/api(?:\/v\d{1,2})?\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]+/g,
    `$1${HIDDEN}`,
  ],
  // An e-mail address, also as it is written in a URL.
  [
    /@|%40/,
    /(?<![\p{L}\p{N}_.%+-])[\p{L}\p{N}_.%+-][\p{L}\p{N}_.%+'-]{0,127}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    HIDDEN,
  ],
  // JWT, AWS, Stripe, OpenAI and Anthropic, GitHub, npm, GitLab, Slack, Google.
  [
    /eyJ|IA|Iza|ya29|[_-]/,
    /\b(?:eyJ[\w-]{8,}\.[\w.-]+|A[KS]IA[A-Z\d]{16}|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat)_[\w*+/=]{6,}|npm_[A-Za-z\d]{36}|(?:sk|glpat|xox[a-z])-(?=[a-z_-]{0,64}[A-Z\d*])[\w*-]{10,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,})/g,
    HIDDEN,
  ],
]

/** Secrets that a word before them announces. Names are spared these, or the host `auth-token:443` would lose its port. */
const BY_WORD: Rule[] = [
  // Such a value may hold any scheme, spaces and commas, so only its quotes or its line say where it ends.
  [
    /authorization|cookie/i,
    new RegExp(String.raw`((?:authorization|cookie)${IS}(?:\[\s{0,4}(?=["']))?)(?:${QUOTED}|[^\r\n]+)`, 'gi'),
    `$1${HIDDEN}`,
  ],
  // A header as a pair in a list.
  [
    /authorization|cookie/i,
    new RegExp(String.raw`([[(,]\s{0,4}\\?["'][\w-]{0,8}(?:authorization|cookie)\\?["'],\s{0,4})(?:${QUOTED})`, 'gi'),
    `$1${HIDDEN}`,
  ],
  // fetch, grpc-js and node-fetch quote a header's value that they refuse, such as a token with a line break in it.
  [/Headers\.|Metadata string value/, /(Headers\.\w{1,16}: |Metadata string value )".*"/gs, `$1${HIDDEN}`],
  [/legal HTTP header value/, /^.*(?= is not a legal HTTP header value)/s, HIDDEN],
  [/bearer/i, /\b(bearer\s{1,4})[\w.~+/=|:-]+/gi, `$1${HIDDEN}`],
  [/Basic /, /\b(Basic )(?=[a-z]{0,64}[A-Z\d][a-z]{0,64}[A-Z\d=])[A-Za-z\d+/]{4,}={0,2}/g, `$1${HIDDEN}`],
  [SECRET_CLUE, new RegExp(String.raw`(${SECRET_NAME}${IS})(?:${QUOTED}|[^\s,;&"')}]+)`, 'gi'), `$1${HIDDEN}`],
  // In a sentence, as in "Incorrect API key provided: …", only a long word of letters and digits is taken for one.
  [
    SECRET_CLUE,
    new RegExp(
      String.raw`(${SECRET_NAME}(?: provided| is)?:? ["']?)(?=[\w+/-]{0,64}\d)(?=[\w+/-]{0,64}[a-z])[\w+/=*-]{12,}(?:\.[\w-]+)*`,
      'gi',
    ),
    `$1${HIDDEN}`,
  ],
  [/<\//, new RegExp(String.raw`(<[\w:-]{0,32}${SECRET_NAME}\w{0,16}>)[^<]+(?=</)`, 'gi'), `$1${HIDDEN}`],
  // The row that MySQL, MongoDB or Postgres quotes when it breaks a constraint.
  [
    /Duplicate entry|dup key|Key \(|Failing row/,
    /(Duplicate entry |dup key: |Key \([^=]{1,200}\)=|Failing row contains )(?:'.{0,512}'(?= for key)|\{.*|\(.*\))/g,
    `$1${HIDDEN}`,
  ],
]

function hider(rules: Rule[]): (text: string) => string {
  return (text) => {
    let clean = text
    for (const [clue, pattern, replacement] of rules) if (clue.test(clean)) clean = clean.replace(pattern, replacement)
    return clean
  }
}

export const hideSecretsInName: (text: string) => string = hider(BY_FORM)
export const hideSecrets: (text: string) => string = hider([...BY_FORM, ...BY_WORD])
