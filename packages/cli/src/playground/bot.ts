import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type EarshotError, type Message, type Player } from '@earshot/client';
import type { SceneSettings } from '@earshot/protocol';
import {
  BOT_PREFIX,
  fromWire,
  groundDistance,
  PLAYGROUND_SCENE,
  type Point,
  SPEAKING,
  stepToward,
  toWire,
} from '@earshot/web';
import { REPLIES, SHORT_REPLY } from './bot-replies.ts';
import type { BotSpec } from './bot-specs.ts';

const TYPING_MS = 900;
const LONGEST_WAIT_MS = 2000;
const GREETING = /\b(hello|hi|hey|greetings|good (morning|afternoon|evening|day))\b/i;

export interface BotOptions {
  url(): string;
  mint(id: string, name: string): Promise<string>;
  up: SceneSettings['up'];
}

/** An ordinary player on the ordinary SDK. It never speaks on `world`, which the user's own clients share. */
export class Bot {
  readonly player: Player;
  readonly #spec: BotSpec;
  readonly #up: BotOptions['up'];
  readonly #at: Point;
  #nextStop = 1;
  readonly #turns = new Map<string[], number>();
  readonly #claim: (message: string) => boolean;
  #secondsToLine: number;

  /** `claim` is true for the first bot that asks about a message, so that only one answers it. */
  constructor(spec: BotSpec, { url, mint, up }: BotOptions, isGreeter: boolean, claim: (message: string) => boolean) {
    const [x, y] = spec.route[0]!;
    this.#spec = spec;
    this.#up = up;
    this.#claim = claim;
    this.#at = { x, y, z: spec.height ?? 0 };
    this.#secondsToLine = spec.secondsBetweenLines / 2;

    const player = connect({ url: url(), token: () => mint(BOT_PREFIX + spec.name.toLowerCase(), spec.name) });
    this.player = player;
    player.on('error', ignore);
    player.on('message', (message) => this.#answer(message).catch(ignore));
    player.on('invite', ({ channel }) => this.#join(channel).catch(ignore));
    player.on('enter', ({ id, name }) => {
      if (isGreeter && isPerson(id)) this.#speak(this.#next(REPLIES.welcome, name)).catch(ignore);
    });
    player.on('friend', ({ player: id, change }) => change === 'requested' && this.#befriend(id).catch(ignore));
    player.on('status', (status) => status === 'connected' && this.#catchUp().catch(ignore));
    player.enter(PLAYGROUND_SCENE, toWire(this.#at, up)).catch(ignore);
  }

  advance(seconds: number): void {
    const { route, speed, lines, secondsBetweenLines } = this.#spec;
    const [x, y] = route[this.#nextStop % route.length]!;
    if (stepToward(this.#at, { x, y }, speed * seconds)) this.#nextStop++;
    this.player.move(toWire(this.#at, this.#up));
    this.#secondsToLine -= seconds;
    if (this.#secondsToLine > 0) return;
    this.#secondsToLine = secondsBetweenLines;
    this.#speak(this.#next(lines)).catch(ignore);
  }

  async #speak(text: string): Promise<void> {
    await this.player.say('local', text, { range: this.#spec.range });
    await this.player.emit(SPEAKING);
  }

  #next(lines: string[], name?: string | null): string {
    const turn = this.#turns.get(lines) ?? 0;
    this.#turns.set(lines, turn + 1);
    return lines[turn % lines.length]!.replace('NAME', () => name ?? 'stranger');
  }

  async #answer(message: Message): Promise<void> {
    const { id, channel, from, name } = message;
    if (from === null || !isPerson(from)) return;
    if (channel === 'whisper') await this.#type({ to: from }, REPLIES.whisper);
    else if (channel === 'local') await this.#answerNearby(message, from);
    else if (/^(team|room):/.test(channel) && this.#claim(id)) await this.#type(channel, REPLIES.group, name);
  }

  /** The bot that is named answers, or else the nearest. People who talk among themselves are left alone. */
  async #answerNearby({ id, name, text }: Message, from: string): Promise<void> {
    const { view } = this.player;
    const isNamed = new RegExp(`\\b${this.#spec.name}\\b`, 'i').test(text);
    const hasCompany = [...view.keys()].some((other) => other !== from && isPerson(other));
    if (hasCompany && !isNamed && !GREETING.test(text)) return;
    const pos = view.get(from)?.pos;
    const metres = pos ? groundDistance(fromWire(pos, this.#up), this.#at) : 100;
    await sleep(isNamed ? TYPING_MS / 2 : TYPING_MS + metres * 4);
    if (this.#claim(id)) await reply((text) => this.#speak(text), this.#next(REPLIES.local, name));
  }

  async #type(where: string | { to: string }, lines: string[], name?: string | null): Promise<void> {
    const { player } = this;
    player.typing(where);
    await sleep(TYPING_MS);
    await reply(
      (text) => (typeof where === 'string' ? player.say(where, text) : player.whisper(where.to, text)),
      this.#next(lines, name),
    );
  }

  /** A player is in one team at a time, so the latest invitation wins. */
  async #join(channel: string): Promise<void> {
    const team = [...this.player.channels.keys()].find(isTeam);
    if (team && isTeam(channel)) await this.player.leave(team);
    await this.player.accept(channel);
    await this.#type(channel, REPLIES.joined);
  }

  async #befriend(id: string): Promise<void> {
    await this.player.befriend(id);
    await this.#type({ to: id }, REPLIES.befriended);
  }

  /** Requests that came while the bot was away raise no event. */
  async #catchUp(): Promise<void> {
    await this.player.setStatus({ status: this.#spec.status });
    const { friends } = await this.player.friends();
    for (const { player, state } of friends) if (state === 'received') await this.#befriend(player);
  }
}

/** Retries after a rate limit. A long wait comes from the limit on repeats, which does not count a short text. */
async function reply(send: (text: string) => Promise<unknown>, text: string, tries = 5): Promise<unknown> {
  return send(text).catch(async (error: EarshotError) => {
    if (error.retryAfterMs === undefined || tries === 1) throw error;
    if (error.retryAfterMs > LONGEST_WAIT_MS) return reply(send, SHORT_REPLY, tries - 1);
    await sleep(error.retryAfterMs);
    return reply(send, text, tries - 1);
  });
}

function isTeam(channel: string): boolean {
  return channel.startsWith('team:');
}

function isPerson(id: string): boolean {
  return !id.startsWith(BOT_PREFIX);
}

/** Bots may be muted, filtered or limited like anyone else, and carry on. */
function ignore(): void {}
