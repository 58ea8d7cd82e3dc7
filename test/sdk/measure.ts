// The SDKs' own CPU cost: `npx tsx test/sdk/measure.ts`. Frames go in and out through a stand-in for the socket, so
// the figures hold JSON and the SDK's work, and no network.
import { setImmediate as turn } from 'node:timers/promises';
import { Player } from '../../packages/client/src/player.ts';
import { GameServer } from '../../packages/client/src/server/game-server.ts';
import { median } from '../support/numbers.ts';

const RUNS = 9;

async function start(Session: typeof Player | typeof GameServer) {
  const sent: string[] = [];
  const socket = { bufferedAmount: 0, send: (frame: string) => sent.push(frame), close() {} };
  const session = new Session({ url: 'ws://unused', token: 'unused', silenceMs: 1e6 }, () => socket);
  await turn();
  const feed = (data: string) => socket.onmessage({ data });
  feed(JSON.stringify([{ type: 'welcome', player: 'me', name: 'me', channels: { world: '1-0' } }]));
  const answer = () => {
    const ops = sent.splice(0).flatMap((frame) => JSON.parse(frame));
    feed(JSON.stringify(ops.map(({ ref }) => ({ type: 'ok', ref }))));
  };
  return { session, sent, feed, answer };
}

/** Prints the median of `RUNS`. `prepare` makes the input, and returns what is timed. */
async function time(label: string, count: number, unit: 'µs' | 'ms', prepare: (run: number) => () => unknown) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const work = prepare(run);
    const began = performance.now();
    await work();
    times.push(((performance.now() - began) / count) * (unit === 'µs' ? 1000 : 1));
  }
  console.log(`${label.padEnd(48)}${median(times).toFixed(2)} ${unit}`);
}

const list = <Item>(length: number, item: (index: number) => Item) => Array.from({ length }, (_, i) => item(i));
const coordinate = () => Math.round(Math.random() * 1e5) / 100;

const { session: player, sent, feed, answer } = await start(Player);
player.on('message', () => {});
player.on('move', () => {});
const message = (n: number) => {
  const speech = {
    from: `player-${n % 500}`,
    name: `Player ${n % 500}`,
    text: `meet at the old mill, bring rope ${n}`,
  };
  return { type: 'message', id: `a1b2c3-${n}`, channel: 'world', ...speech, at: Date.now(), cursor: `1-${n + 1}` };
};
const messages = (run: number) => list(2000, (i) => JSON.stringify(list(50, (k) => message(run * 1e5 + i * 50 + k))));
async function timeFrames(label: string, frames: (run: number) => string[]) {
  for (const [how, read] of Object.entries({ 'JSON.parse alone': JSON.parse, 'to its listener': feed })) {
    await time(`${label}, ${how}`, 1e5, 'µs', (run) => {
      const prepared = frames(run);
      return () => {
        for (const frame of prepared) read(frame);
      };
    });
  }
}
await timeFrames('a logged message', messages);
for (const count of [200, 2000]) {
  const seen = list(count, (i) => ({ id: `player-${i}`, kind: 'player', pos: [0, 0, 0] }));
  const tick = () =>
    JSON.stringify([{ type: 'view', move: seen.map(({ id }) => [id, coordinate(), coordinate(), 0]) }]);
  feed(JSON.stringify([{ type: 'view', enter: seen }]));
  await timeFrames(`a move in a view of ${count}`, () => list(1e5 / count, tick));
}
// A channel's messages go one at a time, so the rest wait. Local ones go together.
for (const channel of ['local', 'world']) {
  for (const count of [100, 1000]) {
    await time(`a say on ${channel}, ${count} at once`, 1e4, 'µs', () => async () => {
      for (let said = 0; said < 1e4; said += count) {
        const all = Promise.all(list(count, () => player.say(channel, 'meet at the old mill')));
        for (await null; sent.length > 0; await null) answer();
        await all;
      }
    });
  }
}
player.close();

for (const count of [2000, 20_000, 200_000]) {
  const { session: server, sent, answer } = await start(GameServer);
  const ids = list(count, (i) => `monster-${i}`);
  const put = server.put(
    'default',
    list(count, (i) => ({ id: ids[i], kind: 'monster', pos: [0, 0, 0] })),
  );
  await turn();
  answer();
  await put;
  await time(`a game server’s tick of ${count} moves`, 1, 'ms', () => {
    const step = ids.map((id) => [id, Math.random() * 1000, Math.random() * 1000, 0]);
    sent.length = 0;
    return async () => {
      server.moves(step);
      await turn();
      for (const frame of sent) Buffer.from(frame);
    };
  });
  server.close();
}
