import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Chat } from './chat.ts';
import { type Client, completionsOf, followAddress, isCommand, runCommand, usageOf } from './commands.ts';
import type { Conversation } from './conversation.ts';

const TYPING_EVERY_MS = 3000;

/** Puts the cursor in the message box, which is drawn first if the friends list covered it. */
export function focusComposer(): void {
  const input = document.getElementById('draft');
  if (input) input.focus();
  else setTimeout(() => document.getElementById('draft')?.focus());
}

/** Opens the whispers with a player, ready to write in. */
export function beginWhisper(chat: Chat, id: string): void {
  chat.open(chat.conversations.get('whisper', id));
  focusComposer();
}

export function Composer(client: Client): VNode {
  const { chat } = client;
  const { open } = chat.conversations;
  const input = useRef<HTMLInputElement>(null);
  const lastNotice = useRef({ conversation: open, at: 0 });
  const completions = open.editing ? [] : completionsOf(client, open.draft);

  /** Writes to the field at once, since the next key may come before the next render. */
  function show(): void {
    const { draft } = chat.conversations.open;
    if (input.current!.value !== draft) input.current!.value = draft;
    chat.changed();
  }

  function write(text: string, isAtEnd = true): void {
    const conversation = chat.conversations.open;
    conversation.draft = text;
    if (!conversation.editing) {
      if (!isCommand(text)) announceTyping(conversation);
      // While the cursor is inside the line, the name after a command may be incomplete.
      else if (isAtEnd) followAddress(client, text);
    }
    show();
  }

  function announceTyping(conversation: Conversation): void {
    const { channel, partner, draft, isGroup } = conversation;
    const last = lastNotice.current;
    if (!draft || (last.conversation === conversation && Date.now() - last.at < TYPING_EVERY_MS)) return;
    lastNotice.current = { conversation, at: Date.now() };
    if (typeof partner === 'string') chat.player.typing({ to: partner });
    else if (isGroup) chat.player.typing(channel);
  }

  async function onSubmit(event: Event): Promise<void> {
    event.preventDefault();
    const conversation = chat.conversations.open;
    const { editing } = conversation;
    const line = conversation.draft.trim();
    if (line === '') return leave();
    if (!editing && followAddress(client, `${line} `)) return show();
    Object.assign(conversation, { draft: '', editing: undefined });
    lastNotice.current.at = 0;
    show();
    const isDone = await chat.attempt(() =>
      editing ? chat.player.edit(editing, line) : submit(client, conversation, line),
    );
    // A refused line goes back to its own conversation, unless the player has started another there.
    if (!isDone && conversation.draft === '') Object.assign(conversation, { draft: line, editing });
    chat.changed();
  }

  /** Gives up an edit, or else returns the keyboard to the map. */
  function leave(): void {
    if (open.editing) Object.assign(open, { draft: '', editing: undefined });
    else document.querySelector('canvas')?.focus();
    show();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === 'Escape') leave();
    const [first] = completionsOf(client, input.current!.value);
    if (event.key === 'Tab' && !event.shiftKey && first) {
      event.preventDefault();
      write(`/${first.names[0]} `);
    }
  }

  return (
    <form class="composer" onSubmit={onSubmit}>
      {completions.length > 0 && (
        <ul class="commands card" aria-label="Commands">
          {completions.map((command) => (
            <li key={command.does}>
              <button
                type="button"
                tabIndex={-1}
                onClick={() => {
                  write(`/${command.names[0]} `);
                  focusComposer();
                }}
              >
                <code>{usageOf(command)}</code> <span class="quiet">{command.does}</span>
              </button>
            </li>
          ))}
        </ul>
      )}
      <p class="audience">
        <bdi id="audience">{audienceOf(client)}</bdi>
        {open.editing && (
          <button type="button" class="small" onClick={leave}>
            Cancel
          </button>
        )}
      </p>
      <input
        ref={input}
        id="draft"
        aria-label="Message"
        aria-describedby="audience"
        autocomplete="off"
        enterkeyhint="send"
        placeholder="Write, or type /"
        value={open.draft}
        onInput={({ currentTarget: { value, selectionEnd } }) => write(value, selectionEnd === value.length)}
        onKeyDown={onKeyDown}
      />
      <button type="submit">{open.editing ? 'Save' : 'Send'}</button>
    </form>
  );
}

function submit(client: Client, conversation: Conversation, line: string): Promise<unknown> {
  if (isCommand(line)) return runCommand(client, line);
  const { chat, session } = client;
  const text = line.replace(/^\//, '');
  if (conversation.channel === 'local') return session!.speak(text);
  if (conversation.channel === 'whisper') return chat.whisper(conversation, text);
  return chat.player.say(conversation.channel, text);
}

function audienceOf({ chat, session }: Client): string {
  const { open } = chat.conversations;
  if (!open.editing && isCommand(open.draft)) return 'A command, which nobody hears';
  const audiences: Record<string, string> = {
    local: `${chat.login.isGhost ? 'ghosts' : 'anyone'} within ${session?.range.radius} m`,
    scene: chat.login.isGhost ? 'all ghosts in town' : 'everyone in town',
    world: 'everyone in the world',
    team: 'your team',
    whisper: `${chat.titleOf(open)} only`,
  };
  return `${open.editing ? 'Editing your line to' : 'To'} ${audiences[open.kind] ?? `everyone in ${chat.titleOf(open)}`}`;
}
