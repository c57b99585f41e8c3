import type { VNode } from 'preact'
import { formatCount } from '../../../model/numbers.ts'
import { IconButton } from '../components/icon.tsx'
import { useStore } from '../state/store.ts'
import { theme, toggleTheme } from '../state/theme.ts'
import { link, sectionLink, usePageUrl } from '../state/url.ts'
import { FindBox } from './find-box.tsx'
import { Shortcuts } from './shortcuts.tsx'

const SECTIONS = [
  { label: 'Overview', href: '/', covers: /^\/(series)?$/ },
  { label: 'Map', href: '/map', covers: /^\/map/ },
  { label: 'Sequences', href: '/sequences', covers: /^\/sequences/ },
  { label: 'Incidents', href: '/incidents', covers: /^\/(incidents|timeline)/ },
  { label: 'Alerts', href: '/alerts', covers: /^\/alerts/ },
  { label: 'Findings', href: '/findings', covers: /^\/findings/ },
  { label: 'Releases', href: '/compare', covers: /^\/compare/ },
]

export function Brand(): VNode {
  return (
    <a class="brand" href={link('/')}>
      <img src="/favicon.svg" alt="" width={24} height={24} />
      Retrylens
    </a>
  )
}

export function TopBar({ firing, onSignOut }: { firing: number; onSignOut?(): void }): VNode {
  const { path } = usePageUrl()
  const dark = useStore(theme) === 'dark'
  return (
    <header class="top-bar">
      <a class="button skip-link" href="#main">
        Skip to the content
      </a>
      <Brand />
      <nav class="tabs" aria-label="Sections">
        {SECTIONS.map(({ label, href, covers }) => (
          <a key={href} href={sectionLink(href)} aria-current={covers.test(path) ? 'page' : undefined}>
            {label}
            {href === '/alerts' && firing > 0 && (
              <span class="count">
                {formatCount(firing)}
                <span class="spoken"> firing</span>
              </span>
            )}
          </a>
        ))}
      </nav>
      <div class="top-tools">
        <FindBox />
        <IconButton
          icon={dark ? 'sun' : 'moon'}
          label={dark ? 'Use the light theme' : 'Use the dark theme'}
          onClick={toggleTheme}
        />
        <Shortcuts />
        {onSignOut && <IconButton icon="signOut" label="Sign out" onClick={onSignOut} />}
      </div>
    </header>
  )
}
