import type { Friend } from '@earshot/protocol';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Action } from './action.tsx';
import { Avatar } from './avatar.tsx';
import type { Chat } from './chat.ts';
import { beginWhisper } from './composer.tsx';
import { errorText } from './wording.ts';

export function presenceOf({ state, online, status }: Friend): string {
  if (state !== 'friend') return state === 'sent' ? 'Request sent' : 'Wants to be friends';
  if (!online) return 'Offline';
  return typeof status === 'string' ? status : 'Online';
}

export function FriendsList({ chat }: { chat: Chat }): VNode {
  const { player, contacts, names } = chat;
  const { own, blocked } = contacts;
  const [error, setError] = useState('');
  const all = [...contacts.friends.values()].sort((a, b) => a.name.localeCompare(b.name));

  /** The conversation that shows other errors is covered, so they are shown here. */
  function attempt(action: Promise<unknown>): Promise<void> {
    return action.then(
      () => setError(''),
      (error: Error) => setError(errorText(error)),
    );
  }

  const onSubmit = (run: (text: string, form: HTMLFormElement) => Promise<unknown>) => (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    attempt(run(form.querySelector('input')!.value.trim(), form));
  };
  const add = onSubmit((name, form) => chat.befriend(names.find(name) ?? { name }).then(() => form.reset()));
  const setStatus = onSubmit((text) => contacts.setStatus({ status: text || null }));
  const action = (label: string, run: () => Promise<unknown>): VNode => (
    <Action chat={chat} label={label} run={() => attempt(run())} />
  );

  function friendRow(friend: Friend): VNode {
    const { player: id, name, state, online } = friend;
    return (
      <Person key={id} id={id} name={name} online={online} detail={presenceOf(friend)}>
        {state === 'friend' && action('Whisper', async () => beginWhisper(chat, id))}
        {state === 'received' && action('Accept', () => chat.befriend(id))}
        {action({ friend: 'Remove', received: 'Decline', sent: 'Withdraw' }[state], () => player.unfriend(id))}
      </Person>
    );
  }

  const groups: Record<string, VNode[]> = {
    Requests: all.filter(({ state }) => state !== 'friend').map(friendRow),
    Online: all.filter(({ online }) => online).map(friendRow),
    Offline: all.filter(({ state, online }) => state === 'friend' && !online).map(friendRow),
    Blocked: blocked.map((id) => (
      <Person key={id} id={id} name={names.of(id)}>
        {action('Unblock', () => chat.setBlocked(id, false))}
      </Person>
    )),
  };
  const status = typeof own?.status === 'string' ? own.status : '';

  return (
    <section class="friends" aria-label="Friends">
      <form onSubmit={setStatus}>
        <input key={status} aria-label="Your status" placeholder="Your status" maxLength={60} defaultValue={status} />
        <button type="submit">Set</button>
      </form>
      <label>
        <input
          type="checkbox"
          checked={own?.invisible ?? false}
          onChange={() => attempt(contacts.setStatus({ invisible: !own?.invisible }))}
        />
        Appear offline
      </label>
      <form onSubmit={add}>
        <input aria-label="Friend’s name" placeholder="Add a friend by name" required />
        <button type="submit">Add</button>
      </form>
      {error && (
        <p class="note error" role="alert">
          {error}
        </p>
      )}
      {all.length === 0 && <p class="empty">No friends yet. Add Pip: bots always accept.</p>}
      {Object.entries(groups).map(
        ([title, rows]) =>
          rows.length > 0 && (
            <div key={title}>
              <h2 class="caption">{title}</h2>
              <ul aria-label={title}>{rows}</ul>
            </div>
          ),
      )}
    </section>
  );
}

interface PersonProps {
  id: string;
  name: string;
  online?: boolean;
  detail?: string;
  children: ComponentChildren;
}

function Person({ id, name, online, detail, children }: PersonProps): VNode {
  return (
    <li>
      <Avatar id={id} name={name} online={online} />
      <p class="titled">
        <bdi>{name}</bdi>
        <bdi class="quiet">{detail}</bdi>
      </p>
      {children}
    </li>
  );
}
