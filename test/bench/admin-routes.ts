import { numbered, upTo } from '../support/numbers.ts';
import { type SeedData, TEXT } from './admin-seed.ts';
import type { Timer, TimingOptions } from './admin-timer.ts';

const BULK = 1000;
const WORDS = 10_000;
const NOTHING = (): Record<never, never> => ({});

/** Scatters successive values of `i` over 0 to `count - 1`. */
const among = (count: number, i: number): number => (i * 7919) % count;
const heavy = (label: string, requests: number = 5): TimingOptions => ({ label, requests });

/** Call it before players connect. Each of them is told of a deletion, which would hide the cost of the log's length. */
export async function timeOldDeletions(timer: Timer): Promise<void> {
  // A deletion appends a notice, which pushes the very oldest message out.
  const oldest = (i: number): { id: string; message: string } => ({ id: 'world', message: `w${10 + i}` });
  await timer.time('deleteMessage', oldest, { label: 'oldest in world, nobody connected' });
}

/** Times every route, in an order in which each one finds the data that it needs. */
export async function timeRoutes(timer: Timer, seed: SeedData): Promise<void> {
  const groups = [
    lists,
    live,
    channels,
    bulk,
    messages,
    players,
    filter,
    channelTypes,
    scenes,
    announcements,
    jobs,
    webhooks,
  ];
  for (const group of groups) await group(timer, seed);
}

async function lists(timer: Timer, seed: SeedData): Promise<void> {
  await timer.time('whoami', NOTHING);
  await timer.time('listChannelTypes', NOTHING);
  await seed.crowd('guild:crowd');
  for (const [page, trial] of [[{}], [{ limit: BULK }, heavy('page of 1,000', 10)]] as [object, TimingOptions?][]) {
    await timer.time('listPlayers', (i) => ({ search: `hero ${1 + (i % 9)}`, ...page }), trial);
    await timer.time('listChannels', (i) => ({ after: `guild:1${i}`, ...page }), trial);
    await timer.time('listMembers', () => ({ id: 'guild:crowd', ...page }), trial);
    await timer.time('listMessages', () => ({ id: 'world', ...page }), trial);
    for (const list of ['listSanctions', 'listReports', 'listAudit'] as const)
      await timer.time(list, () => page, trial);
  }
}

async function live(timer: Timer, { online }: SeedData): Promise<void> {
  const bot = (i: number): string => `bot-${among(online, i)}`;
  await timer.time('listGateways', NOTHING);
  await timer.time('listLines', NOTHING);
  const cells = (await timer.time('listCells', () => ({ scene: 'default' })))[0]!.items;
  await timer.time('listOccupants', () => ({ scene: 'default', cx: cells[0]!.cx, cy: cells[0]!.cy }));
  await timer.time('explain', (i) => ({ from: bot(i), to: bot(i + 1) }));
  await timer.time('getPlayer', (i) => ({ id: bot(i) }));
  await timer.time('listNames', (i) => ({ ids: JSON.stringify(upTo(50).map((k) => bot(i + k))) }));
}

async function channels(timer: Timer, seed: SeedData): Promise<void> {
  const guild = (i: number): string => `guild:${among(seed.channels, i)}`;
  await timer.time('createChannel', (i) => ({ id: `room:${i}` }));
  await timer.time('getChannel', (i) => ({ id: guild(i) }));
  await timer.time('updateChannel', (i) => ({ id: guild(i), slowMode: 1 }));
  await timer.time('addMember', (i) => ({ id: 'guild:crowd', player: `p${seed.tenth + i}` }));
  await timer.time('removeMember', (i) => ({ id: 'guild:crowd', player: `p${seed.tenth + i}` }));
  await timer.time('deleteChannel', (i) => ({ id: guild(i) }));
  const crowded = async (): Promise<{ id: string }> => {
    await seed.crowd('guild:crowd');
    return { id: 'guild:crowd' };
  };
  await timer.time('deleteChannel', crowded, heavy('a tenth of the players', 3));
}

async function bulk(timer: Timer, seed: SeedData): Promise<void> {
  const people = (from: number, count: number): string[] => upTo(count).map((i) => `p${(from + i) % seed.players}`);
  const teams = (round: number): string[] => numbered(BULK, `team:${round}-`);
  const formed = (round: number): { id: string; members: string[] }[] =>
    teams(round).map((id, i) => ({ id, members: people(10 * i, 10) }));
  await timer.admin.changeChannels({ create: formed(0) });
  await timer.time(
    'changeChannels',
    (i) => ({ delete: teams(i), create: formed(i + 1) }),
    heavy('1,000 out, 1,000 in, 10 members each'),
  );
  await timer.admin.changeMembers({ id: 'guild:bulk', add: people(0, 2 * BULK).slice(BULK) });
  await timer.time(
    'changeMembers',
    (i) => ({ id: 'guild:bulk', remove: people((i + 1) * BULK, BULK), add: people((i + 2) * BULK, BULK) }),
    heavy('1,000 out, 1,000 in'),
  );
}

async function messages(timer: Timer, seed: SeedData): Promise<void> {
  const player = (i: number): string => `p${among(seed.players, i)}`;
  const posted = await timer.time('postMessage', () => ({ id: 'world', text: TEXT }));
  await timer.time('deleteMessage', (i) => ({ id: 'world', message: posted[i]!.id }));
  // Each message and each deletion's notice has pushed one of the very oldest out.
  await timer.time('deleteMessage', (i) => ({ id: 'world', message: `w${500 + i}` }), { label: 'oldest in world' });
  const whispered = await timer.time('whisper', (i) => ({ id: player(i), text: TEXT }));
  await timer.time('listPlayerMessages', () => ({ id: player(0) }), heavy('first search of world', 1));
  await timer.time('listPlayerMessages', (i) => ({ id: player(i) }));
  await timer.time('deleteWhisper', (i) => ({ id: player(i), message: whispered[i]!.id }));
}

async function players(timer: Timer, seed: SeedData): Promise<void> {
  const player = (i: number): { id: string } => ({ id: `p${among(seed.players, i)}` });
  for (const change of ['block', 'unblock'] as const)
    await timer.time(change, (i) => ({ ...player(i), other: 'pest' }));
  await timer.time('addFriend', (i) => ({ id: 'p0', other: `p${1 + i}` }));
  await timer.time('listFriends', () => ({ id: 'p0' }));
  await timer.time('removeFriend', (i) => ({ id: 'p0', other: `p${1 + i}` }));
  for (const change of ['mute', 'unmute', 'ban', 'unban'] as const) await timer.time(change, player);
  await timer.time('setRules', (i) => ({ ...player(i), send: 'presets' as const }));
  for (const operation of ['getRules', 'clearRules'] as const) await timer.time(operation, player);
  await timer.time('revokeTokens', player, heavy('waits for the second to end', 3));
  await timer.time('restoreTokens', player);
  await timer.time('kick', (i) => ({ id: `bot-${i}` }));
  await timer.time('getReport', (i) => ({ id: `r${among(seed.tenth, i)}` }));
  await timer.time('resolveReport', (i) => ({ id: `r${among(seed.tenth, i)}`, status: 'dismissed' as const }));
}

async function filter(timer: Timer): Promise<void> {
  const letters = (n: number): string => n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[Number(digit)]!);
  const words = (round: number): string[] => upTo(WORDS).map((i) => letters(1e9 + round + 104_729 * i));
  const trial = heavy('10,000 words', 10);
  // Gateways answer only after they have built the last word list, so this keeps that work out of the next timing.
  const settled = async <Input>(input: Input): Promise<Input> => {
    await timer.admin.listGateways();
    return input;
  };
  await timer.time('setFilter', (i) => settled({ words: words(i) }), trial);
  for (const operation of ['previewWordList', 'uploadWordList'] as const)
    await timer.time(operation, (i) => settled({ list: 'words' as const, file: words(i).join('\n') }), trial);
  await timer.time('getFilter', () => settled({}), trial);
  await timer.time('tryFilter', () => ({ text: TEXT }));
}

async function channelTypes(timer: Timer): Promise<void> {
  const few = { requests: 20 };
  await timer.time('createChannelType', (i) => ({ id: `trade-${i}` }), few);
  await timer.time('updateChannelType', (i) => ({ id: `trade-${i}`, slowMode: 5 }), few);
  await timer.time('deleteChannelType', (i) => ({ id: `trade-${i}` }), few);
}

async function scenes(timer: Timer): Promise<void> {
  await timer.time('createScene', (i) => ({ id: `cave-${i}` }));
  await timer.time('listScenes', NOTHING);
  await timer.time('getScene', (i) => ({ id: `cave-${i}` }));
  await timer.time('updateScene', (i) => ({ id: `cave-${i}`, height: 4 }));
  const polygon = upTo(3).map((corner) => [corner, corner ** 2]);
  await timer.time('setInterior', (i) => ({ id: 'cave-0', name: `room-${i}`, polygon }));
  await timer.time('deleteInterior', (i) => ({ id: 'cave-0', name: `room-${i}` }));
  await timer.time('deleteScene', (i) => ({ id: `cave-${i}` }));
}

async function announcements(timer: Timer): Promise<void> {
  const made = await timer.time('createAnnouncement', () => ({ channel: 'world', text: TEXT, cron: '0 18 * * *' }));
  await timer.time('listAnnouncements', () => ({ limit: BULK }), heavy('first page of 1,000', 1));
  await timer.time('listAnnouncements', NOTHING);
  await timer.time('listAnnouncements', () => ({ limit: BULK }), heavy('page of 1,000'));
  await timer.time('deleteAnnouncement', (i) => ({ id: made[i]!.id }));
}

/** No worker runs, so these are the times to accept a job. `jobs.ts` times the jobs themselves. */
async function jobs(timer: Timer, seed: SeedData): Promise<void> {
  const made = await timer.time('createExport', () => ({ channel: 'world' }));
  await timer.time('createErasure', (i) => ({ player: `p${i}` }));
  await timer.time('createCleanup', NOTHING);
  await timer.time('listJobs', NOTHING);
  await timer.time('listJobs', () => ({ limit: BULK }), heavy('page of 1,000'));
  await timer.time('getJob', (i) => ({ id: made[i]!.id }));
  const id = await seed.export(seed.players);
  await timer.time('downloadExport', () => ({ id }), heavy('all of world'));
  await timer.time('deleteExport', async () => ({ id: await seed.export(1000) }));
}

async function webhooks(timer: Timer, seed: SeedData): Promise<void> {
  // No worker runs, so nothing is sent there.
  const hook = { url: 'http://127.0.0.1/', events: ['player.erased' as const], paused: true };
  const made = await timer.time('createWebhook', () => hook, { requests: 20 });
  const { id } = made.pop()!;
  await seed.failDeliveries(id);
  await timer.time('listWebhooks', NOTHING);
  await timer.time('getWebhook', () => ({ id }));
  await timer.time('updateWebhook', (i) => ({ id, attempts: 1 + i }));
  await timer.time('retryDeliveries', () => ({ id }));
  await timer.time('listFailedDeliveries', () => ({ id }));
  const pages = await timer.time('listFailedDeliveries', () => ({ id, limit: BULK }), heavy('page of 1,000'));
  await timer.time('replayDeliveries', (i) => ({ id, delivery: pages[0]!.items[i]!.id }));
  await timer.time('replayDeliveries', () => ({ id }), heavy('all', 1));
  await timer.time('deleteWebhook', (i) => ({ id: made[i]!.id }), { requests: made.length });
  await timer.time('deleteWebhook', () => ({ id }), heavy('with its deliveries', 1));
}
