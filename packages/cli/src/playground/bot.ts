import { connect, type Message, type Player } from '@earshot/client';
import type { SceneSettings } from '@earshot/protocol';
import { BOT_PREFIX, PLAYGROUND_SCENE, type Point, SPEAKING, stepToward, toWire } from '@earshot/web';
import type { Part } from './cast.ts';

export interface Stage {
  url(): string;
  mint(id: string, name: string): Promise<string>;
  up: SceneSettings['up'];
}

/** An ordinary player on the ordinary SDK. It never speaks on `world`, which the user's own clients share. */
export class Bot {
  readonly player: Player;
  readonly #part: Part;
  readonly #up: Stage['up'];
  readonly #at: Point;
  #stops = 1;
  #linesSaid = 0;
  #secondsToLine: number;

  constructor(part: Part, { url, mint, up }: Stage, isHost: boolean) {
    const [x, y] = part.route[0]!;
    this.#part = part;
    this.#up = up;
    this.#at = { x, y, z: part.height ?? 0 };
    this.#secondsToLine = part.secondsBetweenLines / 2;

    const player = connect({ url: url(), token: () => mint(BOT_PREFIX + part.name.toLowerCase(), part.name) });
    this.player = player;
    player.on('error', shrug);
    player.on('message', (message) => this.#answer(message)?.catch(shrug));
    player.on('invite', ({ channel }) => this.#join(channel).catch(shrug));
    player.on('enter', ({ id, name }) => {
      if (isHost && isPerson(id)) this.#speak(`Welcome, ${name ?? id}! Press Enter and say hello.`).catch(shrug);
    });
    player.enter(PLAYGROUND_SCENE, toWire(this.#at, up)).catch(shrug);
  }

  advance(seconds: number): void {
    const { route, pace, lines, secondsBetweenLines } = this.#part;
    const [x, y] = route[this.#stops % route.length]!;
    if (stepToward(this.#at, { x, y }, pace * seconds)) this.#stops++;
    this.player.move(toWire(this.#at, this.#up));
    this.#secondsToLine -= seconds;
    if (this.#secondsToLine > 0) return;
    this.#secondsToLine = secondsBetweenLines;
    this.#speak(lines[this.#linesSaid++ % lines.length]!).catch(shrug);
  }

  async #speak(text: string): Promise<void> {
    await this.player.say('local', text, { range: this.#part.range });
    await this.player.emit(SPEAKING);
  }

  #answer({ channel, from, name, text }: Message): Promise<unknown> | undefined {
    if (from === null || !isPerson(from)) return undefined;
    if (channel === 'whisper') return this.player.whisper(from, 'Only you can read this, however far away you are.');
    if (channel.startsWith('team:')) return this.player.say(channel, `Loud and clear, ${name}.`);
    return channel === 'local' && /^(hello|hi|hey)\b/i.test(text) ? this.#speak(`Hello, ${name}!`) : undefined;
  }

  /** A player is in one team at a time, so the latest invitation wins. */
  async #join(team: string): Promise<void> {
    for (const channel of [...this.player.channels.keys()]) {
      if (channel.startsWith('team:')) await this.player.leave(channel);
    }
    await this.player.accept(team);
    await this.player.say(team, 'Glad to join. Team chat reaches me at any distance.');
  }
}

function isPerson(id: string): boolean {
  return !id.startsWith(BOT_PREFIX);
}

/** Bots may be muted, filtered or limited like anyone else, and carry on. */
function shrug(): void {}
