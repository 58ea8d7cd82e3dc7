import type { MemberEvent, Message, Player } from '@earshot/client';
import type { Screen, Span, Style } from './screen.ts';

const STYLES: Record<string, Style> = { world: 'yellow', whisper: 'magenta', local: 'green' };
const MEMBER_CHANGES: Record<MemberEvent['change'], string> = {
  joined: 'joined',
  left: 'left',
  kicked: 'was removed',
  online: 'is online',
  offline: 'is offline',
  leader: 'now leads',
  declined: 'declined the invitation',
  role: 'has a new role',
  muted: 'was muted',
  unmuted: 'may speak again',
};

/** Shows what reaches the player, and remembers what the slash commands refer to. */
export class ChatSession {
  readonly player: Player;
  readonly screen: Screen;
  /** The last player who whispered, and the channel of the last invitation. */
  whisperer: string | undefined;
  invitation: string | undefined;
  #channel = 'local';

  constructor(player: Player, screen: Screen) {
    this.player = player;
    this.screen = screen;
    player.on('message', (message) => {
      if (message.channel === 'whisper' && message.from !== player.id) this.whisperer = message.from ?? this.whisperer;
      this.show(message);
    });
    player.on('invite', ({ channel, name }) => {
      this.invitation = channel;
      screen.note(`${name} invites you to a team: /team accept or /team decline`, 'cyan');
    });
    player.on('joined', ({ channel }) => screen.note(`You joined ${channel}.`));
    player.on('left', ({ channel }) => {
      screen.note(`You left ${channel}.`);
      if (channel === this.#channel) this.channel = player.place ? 'local' : 'world';
    });
    player.on('member', ({ channel, player, change }) =>
      screen.note(`${this.#label(channel)}: ${player} ${MEMBER_CHANGES[change]}.`),
    );
    player.on('gap', ({ channel }) => screen.note(`Some messages on ${channel} were missed.`, 'yellow'));
    player.on('deleted', ({ channel }) => screen.note(`A message was deleted on ${channel}.`));
    player.on('placed', ({ scene, pos }) => screen.note(`The game put you in ${scene} at ${pos.join(', ')}.`));
    player.on('error', ({ message }) => screen.note(message, 'red'));
  }

  /** Where plain text goes. */
  get channel(): string {
    return this.#channel;
  }

  set channel(channel: string) {
    this.#channel = channel;
    this.screen.prompt([styleOf(channel), this.#label(channel)], ['dim', '> ']);
  }

  /** The team that was joined last. */
  get team(): string | undefined {
    return [...this.player.channels.keys()].findLast((channel) => channel.startsWith('team:'));
  }

  show({ channel, range, name, from, to, text, at }: Message): void {
    const time: Span = ['dim', `${new Date(at).toTimeString().slice(0, 5)} `];
    const isMine = channel === 'whisper' && from === this.player.id;
    const label = isMine ? `to ${to}` : range && range !== 'say' ? range : this.#label(channel);
    const tag: Span = [styleOf(channel), `[${label}] `];
    if (from === null) this.screen.print(time, tag, ['bold', `*** ${text}`]);
    else this.screen.print(time, tag, ['bold', `<${name}>`], ` ${text}`);
  }

  #label(channel: string): string {
    return channel === this.team ? 'team' : channel;
  }
}

function styleOf(channel: string): Style {
  return STYLES[channel] ?? 'cyan';
}
