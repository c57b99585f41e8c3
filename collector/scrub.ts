const HIDDEN = '[redacted]'
const SECRET_NAME =
  '(?:pass(?:word|wd|phrase)?|pwd|secret|token|signature|credentials?|(?:api|access|account|private|secret|auth|license)[-_ ]?key|session[-_]?id)'

/** Every repeat in one is bounded or starts at a fixed word, so no text makes it slow. */
type Pattern = [RegExp, replacement: string]

/** Secrets that their form gives away. */
const BY_FORM: Pattern[] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}-----)?/g, HIDDEN],
  // In a URL: the user and password, which may hold an unescaped "@" or "/", and every query or fragment value.
  [/(:\/\/)(?:[^\s/]{1,512}|[^\s/:@]{0,128}:(?!\d+[/?])[^\s@]{1,256})@/g, `$1${HIDDEN}@`],
  [/([?&#][\w.%[\]-]{1,64}=)[^\s&#"'<>]+/g, `$1${HIDDEN}`],
  [/(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]+/g, `$1${HIDDEN}`],
  // JWT, AWS, Stripe, OpenAI and Anthropic, GitHub, GitLab, Slack, Google.
  [
    /\b(?:eyJ[\w-]{8,}\.[\w.-]+|A[KS]IA[A-Z\d]{16}|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat)_[\w*+/=]{6,}|(?:sk|glpat|xox[a-z])-(?=[a-z_-]{0,64}[A-Z\d*])[\w*-]{10,}|AIza[\w-]{30,})/g,
    HIDDEN,
  ],
]

/** Secrets that a word before them announces. Names are spared these, or the host `auth-token:443` would lose its port. */
const ALL: Pattern[] = [
  ...BY_FORM,
  [/\b((?:set-)?cookie\\?["']?\s{0,4}[:=]\s{0,4}\\?["']?)[^\r\n"']+/gi, `$1${HIDDEN}`],
  [
    /\b(authorization\\?["']?\s{0,4}[:=]\s{0,4}\\?["']?(?:(?:bearer|basic|token|digest|apikey) )?)[^\s"'\\]+/gi,
    `$1${HIDDEN}`,
  ],
  [/\b(bearer\s{1,4})[\w.~+/=|:-]+/gi, `$1${HIDDEN}`],
  [/\b(Basic )(?=[a-z]{0,64}[A-Z\d][a-z]{0,64}[A-Z\d=])[A-Za-z\d+/]{4,}={0,2}/g, `$1${HIDDEN}`],
  [
    new RegExp(String.raw`(${SECRET_NAME}\\?["']?\s{0,4}[:=]>?\s{0,4})(?:\\?"[^"]*"?|'[^']*'?|[^\s,;&"')}]+)`, 'gi'),
    `$1${HIDDEN}`,
  ],
]

/** Text without the secrets that we can recognise, and no longer than `maxLength`. */
export function scrub(text: string, maxLength: number, kind: 'message' | 'name' = 'message'): string {
  // Only so much is searched. The word cut there is dropped, as it may be the start of a secret that no longer matches.
  const searched = maxLength * 4
  let clean = text.length > searched ? text.slice(0, Math.max(text.lastIndexOf(' ', searched), maxLength * 2)) : text
  for (const [pattern, replacement] of kind === 'name' ? BY_FORM : ALL) clean = clean.replace(pattern, replacement)
  // Half an emoji is repaired, whether it came so or was cut so here.
  return clean.slice(0, maxLength).toWellFormed()
}

const REMEMBERED = 5000

/** `scrub` for text that repeats, as error messages and names do. */
export function rememberingScrub(maxLength: number, kind: 'message' | 'name'): (text: string) => string {
  const known = new Map<string, string>()
  return (text) => {
    if (text === '') return text
    let clean = known.get(text)
    if (clean === undefined) {
      clean = scrub(text, maxLength, kind)
      if (known.size >= REMEMBERED) known.clear()
      if (text.length <= maxLength) known.set(text, clean)
    }
    return clean
  }
}
