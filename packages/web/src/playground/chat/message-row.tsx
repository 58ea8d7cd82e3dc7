import type { Message } from '@earshot/client';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { colorOf, isBot } from '../crowd.ts';
import { Action } from './action.tsx';
import { Avatar } from './avatar.tsx';
import type { Chat } from './chat.ts';
import { beginWhisper, focusComposer } from './composer.tsx';
import { clockTime, fullTime } from './wording.ts';

interface Props {
  chat: Chat;
  message: Message;
}

export function MessageRow({ chat, message }: Props): VNode {
  const [showsActions, setShowsActions] = useState(false);
  const { from, text, at, range, editedAt, cursor } = message;
  const name = message.name ?? 'System';
  const hasActions = from === chat.player.id ? cursor !== undefined : from !== null;
  return (
    <div class="message">
      <Avatar id={from} name={name} />
      <p class="byline">
        <time title={fullTime(at)}>{clockTime(at)}</time>
        {range && range !== 'say' && <span class={`tag ${range}`}>{range}</span>}
        <bdi class="name" style={{ color: from ? colorOf(from) : undefined }}>
          {name}
        </bdi>
        {isBot(from) && <span class="bot">bot</span>}
      </p>
      <p class="text">
        <bdi>{text}</bdi> {editedAt && <small class="quiet">(edited)</small>}
      </p>
      {hasActions && (
        <button
          type="button"
          class="more"
          aria-label="Actions"
          aria-expanded={showsActions}
          onClick={() => setShowsActions(!showsActions)}
        />
      )}
      {showsActions && <Actions chat={chat} message={message} close={() => setShowsActions(false)} />}
    </div>
  );
}

/** What cannot be undone asks first. */
function Actions({ chat, message, close }: Props & { close(): void }): VNode {
  const [asked, ask] = useState<{ question: string; label: string; run(): unknown }>();
  const { player, conversations, contacts } = chat;
  const from = message.from!;
  const action = (label: string, run: () => unknown, question?: string): VNode => (
    <Action
      key={question ?? label}
      chat={chat}
      label={label}
      run={() => {
        if (question) return ask({ question, label, run });
        close();
        return run();
      }}
    />
  );

  function edit(): void {
    Object.assign(conversations.open, { editing: message, draft: message.text });
    chat.changed();
    focusComposer();
  }

  async function report(): Promise<void> {
    await player.report(message);
    chat.note('Reported. It now waits in the admin console.');
  }

  function choices(): (VNode | false)[] {
    if (asked)
      return [<span key="question">{asked.question}</span>, action('Cancel', () => {}), action(asked.label, asked.run)];
    if (from === player.id)
      return [action('Edit', edit), action('Delete', () => player.delete(message), 'Delete it for everyone?')];
    return [
      message.channel !== 'whisper' && action('Whisper', () => beginWhisper(chat, from)),
      !contacts.friends.has(from) && action('Add friend', () => chat.befriend(from)),
      action('Block', () => chat.setBlocked(from, true), `Block ${message.name}?`),
      action('Report', report, 'Send this line to the moderators?'),
    ];
  }

  return <p class="actions">{choices()}</p>;
}
