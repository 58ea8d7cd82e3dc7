import { type Addressee, EarshotError } from '@earshot/client';
import { Failure } from '../../failure.ts';
import type { Room } from './room.ts';

interface Slash {
  usage: string;
  help: string;
  run(room: Room, rest: string): unknown;
}

const WHO_PAGE = 100;

const SLASHES: Record<string, Slash> = {
  say: { usage: '[text]', help: 'speak to those nearby', run: (room, text) => speak(room, 'local', text) },
  shout: {
    usage: '<text>',
    help: 'speak further',
    run: ({ player }, text) => player.say('local', text, { range: 'shout' }),
  },
  murmur: {
    usage: '<text>',
    help: 'speak to those beside you',
    run: ({ player }, text) => player.say('local', text, { range: 'murmur' }),
  },
  world: { usage: '[text]', help: 'speak to everyone', run: (room, text) => speak(room, 'world', text) },
  w: { usage: '<name> <text>', help: 'whisper; put a name with spaces in "quotes"', run: whisper },
  r: {
    usage: '<text>',
    help: 'answer the last whisper',
    run: ({ player, whisperer }, text) => player.whisper(whisperer ?? fail('nobody has whispered to you'), text),
  },
  team: { usage: '[text]', help: 'speak to your team, or: create, accept, decline, leave,', run: team },
  t: {
    usage: '[text]',
    help: 'speak to your team, whatever the text',
    run: (room, text) => speak(room, teamOf(room), text),
  },
  join: { usage: '<channel>', help: 'join a channel, such as room:trade, and speak there', run: join },
  leave: {
    usage: '[channel]',
    help: 'leave a channel',
    run: (room, name) => room.player.leave(channelOf(room, name)),
  },
  move: { usage: '<x> <y> [z]', help: 'go there', run: move },
  enter: { usage: '<scene> [x y z]', help: 'go to another scene', run: enterFrom },
  who: { usage: '[channel]', help: 'who is in view, or in a channel', run: who },
  history: { usage: '[channel]', help: 'the last 20 messages of a channel, or of whisper', run: history },
  block: { usage: '<id>', help: 'hear no more from a player', run: (room, id) => block(room, 'block', id) },
  unblock: { usage: '<id>', help: 'lift a block', run: (room, id) => block(room, 'unblock', id) },
  help: { usage: '', help: 'this list', run: help },
  quit: { usage: '', help: 'or Ctrl-D', run: ({ player }) => player.close() },
};

export const SLASH_WORDS: string[] = Object.keys(SLASHES).map((name) => `/${name} `);

/** Carries out one line of input. Throws a `Failure` or an `EarshotError` that says what was wrong with it. */
export async function obey(room: Room, line: string): Promise<void> {
  const [, name, rest] = line.match(/^\/(?!\/)(\S*)\s*(.*)$/s) ?? [];
  if (name === undefined) return speak(room, room.channel, line.replace(/^\//, ''));
  const key = name.toLowerCase();
  if (!Object.hasOwn(SLASHES, key)) fail(`there is no /${name}; /help lists the commands`);
  const { usage, run } = SLASHES[key]!;
  if (usage.startsWith('<') && !rest) fail(`usage: /${key} ${usage}`);
  await run(room, rest!);
}

export async function enter({ player, screen }: Room, scene: string, pos: number[]): Promise<void> {
  const { line, cell } = await player.enter(scene, pos);
  screen.note(
    `You are in ${scene}${line > 1 ? `, line ${line},` : ''} at ${pos.join(', ')} (cell ${cell.join(', ')}).`,
  );
}

export function parsePosition(text: string): number[] {
  const pos = text
    .trim()
    .split(/\s*,\s*|\s+/)
    .map((part) => (part === '' ? Number.NaN : Number(part)));
  if (pos.length >= 2 && pos.length <= 3 && pos.every(Number.isFinite)) return pos;
  fail(`a position is two or three numbers, such as 30,-12.5, not ${JSON.stringify(text)}`);
}

async function speak(room: Room, channel: string, text: string): Promise<void> {
  if (text) await room.player.say(channel, text);
  else room.channel = channel;
}

function whisper({ player }: Room, rest: string): Promise<unknown> {
  const [, quoted, word, text] = rest.match(/^(?:"([^"]+)"|(\S+))\s+(.+)$/s) ?? fail('usage: /w <name> <text>');
  return byNameOrId(quoted ?? word!, (whom) => player.whisper(whom, text!));
}

async function team(room: Room, rest: string): Promise<unknown> {
  const { player, screen } = room;
  const [, verb, quoted, word] = rest.match(/^(\w+)(?:\s+(?:"([^"]+)"|(\S+)))?$/) ?? [];
  const whom = quoted ?? word;
  const invitation = (): string => room.invitation ?? fail('nobody has invited you');
  switch (whom ? `${verb} someone` : verb) {
    case 'create':
      return player.createTeam();
    case 'accept':
      return player.accept(invitation());
    case 'decline':
      return player.decline(invitation()).then(() => screen.note('You declined.'));
    case 'leave':
      return player.leave(teamOf(room));
    case 'invite someone': {
      const channel = room.team ?? (await player.createTeam()).channel;
      await byNameOrId(whom!, (invitee) => player.invite(channel, invitee));
      return screen.note(`You invited ${whom}.`);
    }
    case 'kick someone':
      return player.kick(teamOf(room), whom!);
    case 'promote someone':
      return player.promote(teamOf(room), whom!);
    case 'invite':
    case 'kick':
    case 'promote':
      return fail(`usage: /team ${verb} <player>`);
    default:
      return speak(room, teamOf(room), rest);
  }
}

async function join(room: Room, name: string): Promise<void> {
  const channel = channelOf(room, name);
  if (!room.player.channels.has(channel)) await room.player.join(channel);
  room.channel = channel;
}

async function move({ player, screen }: Room, rest: string): Promise<void> {
  const pos = parsePosition(rest);
  player.move(pos);
  const { cell } = await player.locate();
  screen.note(`You are at ${pos.join(', ')} (cell ${cell.join(', ')}).`);
}

function enterFrom(room: Room, rest: string): Promise<void> {
  const [, scene, pos] = rest.match(/^(\S+)\s*(.*)$/s)!;
  return enter(room, scene!, parsePosition(pos || '0,0'));
}

async function who(room: Room, name: string): Promise<void> {
  const { player, screen } = room;
  const channel = channelOf(room, name);
  if (channel === 'local') {
    const seen = [...player.view.values()].map(({ id, name, pos }) => `${name ?? id} (${pos.join(', ')})`);
    screen.print(seen.length > 0 ? `In view: ${seen.join(', ')}` : 'Nobody is in view, or this scene has views off.');
    if (!name && room.team) await who(room, room.team);
    return;
  }
  const { members, leader, next } = await player.members(channel, { limit: WHO_PAGE });
  const names = members.map(({ player: id, name, online }) => {
    const marks = [id !== name && id, id === leader && 'leader', !online && 'offline'].filter(Boolean);
    return marks.length > 0 ? `${name} (${marks.join(', ')})` : name;
  });
  screen.print(`${channel}: ${names.join(', ')}${next ? ' and more' : ''}`);
}

async function history(room: Room, name: string): Promise<void> {
  const channel = name || room.channel !== 'local' ? channelOf(room, name) : 'world';
  const { messages } = await room.player.history(channel, { limit: 20 });
  room.screen.note(messages.length > 0 ? `Earlier on ${channel}:` : `Nothing has been said on ${channel}.`);
  for (const message of messages) room.show(message);
}

async function block({ player, screen }: Room, verb: 'block' | 'unblock', id: string): Promise<void> {
  await player[verb](id);
  screen.note(`You ${verb}ed ${id}.`);
}

function help({ screen }: Room): void {
  const row = (left: string, right: string): void => screen.print(['bold', left.padEnd(25)], right);
  for (const [name, { usage, help }] of Object.entries(SLASHES)) {
    row(`/${name} ${usage}`, help);
    if (name === 'team') screen.print(`${' '.repeat(25)}invite <name>, kick <id>, promote <id>`);
  }
  screen.print('Plain text goes to the prompt’s channel; /say, /world or /team alone sets it.');
}

/** A bare name is a room's. */
function channelOf(room: Room, name: string): string {
  if (name === 'team') return teamOf(room);
  if (name === '') return room.channel;
  return /^(world|whisper|local)$|:/.test(name) ? name : `room:${name}`;
}

function teamOf(room: Room): string {
  return room.team ?? fail('you are in no team; /team invite <name> forms one');
}

function byNameOrId(name: string, act: (whom: Addressee) => Promise<unknown>): Promise<unknown> {
  return act({ name }).catch((error) => {
    if (!(error instanceof EarshotError) || (error.code !== 'not_found' && error.code !== 'conflict')) throw error;
    return act(name).catch((second) => Promise.reject(second.code === 'not_found' ? error : second));
  });
}

function fail(message: string): never {
  throw new Failure(message);
}
