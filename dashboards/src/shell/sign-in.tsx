import type { VNode } from 'preact'
import { Notice } from '../components/badge.tsx'
import { Field, Form } from '../components/form.tsx'
import { callApi, needsSignIn } from '../state/api.ts'
import { useAction } from '../state/use-action.ts'
import { useTitle } from './page.tsx'
import { Brand } from './top-bar.tsx'

export function SignIn(): VNode {
  const action = useAction()
  useTitle('Sign in')
  const signIn = ({ token = '' }): void =>
    void action.run(async () => {
      await callApi('/session', { method: 'POST', body: { token } })
      needsSignIn.set(false)
    })
  return (
    <main class="stack sign-in">
      <Brand />
      <Form class="panel" onSubmit={signIn}>
        <h1>Sign in</h1>
        <p>
          Use the token that the service was given as <code>RETRYLENS_API_TOKEN</code> or, only to read, as{' '}
          <code>RETRYLENS_READ_TOKEN</code>.
        </p>
        <Field label="API token" name="token" type="password" autocomplete="current-password" required autofocus />
        {action.error && <Notice tone="critical">{action.error}</Notice>}
        <button type="submit" class="primary" disabled={action.busy}>
          Sign in
        </button>
      </Form>
    </main>
  )
}
