import type { Status } from '@earshot/client';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Brand } from '../shared/brand.tsx';
import type { Chat } from './chat/chat.ts';
import { ChatWindow } from './chat/chat-window.tsx';
import type { Client } from './chat/commands.ts';
import { beginWhisper, focusComposer } from './chat/composer.tsx';
import { errorText } from './chat/wording.ts';
import { MapView } from './map-view.tsx';
import { Legend, LocationCard, Neighbours, TowerCard } from './panels.tsx';
import type { Session } from './session.ts';

const STATUSES: Record<Status, [label: string, tone: string]> = {
  connecting: ['Connecting', 'warn'],
  connected: ['Connected', 'good'],
  reconnecting: ['Reconnecting', 'warn'],
  closed: ['Disconnected', 'bad'],
};

/** The game, or without a session the phone, which has only the chat window. */
export function App({ chat, session }: Client): VNode {
  const [, setVersion] = useState(0);
  useLayoutEffect(() => {
    chat.onChange = () => setVersion((version) => version + 1);
  }, [chat]);
  const { login, player } = chat;
  const [status, tone] = STATUSES[player.status];

  return (
    <div class={session ? 'playground' : 'playground phone'}>
      <header>
        <Brand page={session ? 'playground' : 'phone'} />
        <span role="status" class={`tag ${tone}`}>
          {status}
        </span>
        {session ? (
          <nav aria-label="Elsewhere">
            <a class="button console" href={login.consoleUrl} target="_blank" rel="noopener">
              Admin console
            </a>
            <a class="button" href={`./?phone=${login.id}`} target="_blank" rel="noopener">
              Phone
            </a>
            <a class="button primary" href="./" target="_blank" rel="noopener">
              Second player
            </a>
          </nav>
        ) : (
          <bdi class="owner">{login.name}</bdi>
        )}
      </header>
      {session && <Town chat={chat} session={session} />}
      <aside>
        {session && <Neighbours session={session} onWhisper={(id) => beginWhisper(chat, id)} />}
        <ChatWindow chat={chat} session={session} />
      </aside>
      <ConnectionAlert chat={chat} />
    </div>
  );
}

function Town({ chat, session }: { chat: Chat; session: Session }): VNode {
  function beginLine(start?: string): void {
    const { open } = chat.conversations;
    if (start) Object.assign(open, { draft: start, editing: undefined });
    chat.open(open);
    focusComposer();
  }

  return (
    <main>
      <MapView session={session} onChat={beginLine} />
      <LocationCard
        session={session}
        onRename={() => beginLine('/name ')}
        onGhost={() => chat.attempt(() => session.toggleGhost())}
      />
      <TowerCard session={session} />
      <Legend session={session} />
      <p class="keys card">
        <span class="walking">
          <kbd>W</kbd> <kbd>A</kbd> <kbd>S</kbd> <kbd>D</kbd> or click to walk
        </span>
        <span class="walking">
          <kbd>Enter</kbd> to talk
        </span>
        <span class="typing">
          <kbd>Esc</kbd> to walk again
        </span>
      </p>
    </main>
  );
}

function ConnectionAlert({ chat: { connectionError, player } }: { chat: Chat }): VNode | null {
  if (!connectionError) return null;
  if (player.status !== 'closed') {
    return (
      <p role="alert" class="trouble card">
        Earshot is out of reach. Trying again…
      </p>
    );
  }
  return (
    <p role="alert" class="trouble card">
      <span>The server ended your session. {errorText(connectionError)}</span>
      <button type="button" class="primary" onClick={() => location.reload()}>
        Rejoin
      </button>
    </p>
  );
}
