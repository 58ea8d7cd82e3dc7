// The peer: chat on uWebSockets' native pub/sub, as Bun ships it. One node; no tokens, limits, history or exact range.
// A player follows the nine cells around it, and a message is published once, to its speaker's cell.
const CELL = 50;
const NEIGHBOURS = [-1, 0, 1].flatMap((dx) => [-1, 0, 1].map((dy) => [dx, dy]));
let count = 0;

function move(socket, [x, y]) {
  const player = socket.data;
  const [cx, cy] = [Math.ceil(x / CELL), Math.ceil(y / CELL)];
  if (cx === player.cx && cy === player.cy) return;
  const around = new Set(NEIGHBOURS.map(([dx, dy]) => `${cx + dx},${cy + dy}`));
  for (const topic of player.around) if (!around.has(topic)) socket.unsubscribe(topic);
  for (const topic of around) if (!player.around.has(topic)) socket.subscribe(topic);
  Object.assign(player, { cx, cy, around, cell: `${cx},${cy}` });
}

function say({ data: { id, cell } }, channel, text) {
  const event = { type: 'message', id: `${++count}`, channel, from: id, name: id, text, at: Date.now() };
  server.publish(channel === 'local' ? cell : channel, JSON.stringify(event));
}

const server = Bun.serve({
  hostname: '127.0.0.1',
  port: Number(process.argv[2]),
  fetch(request) {
    const data = { id: new URL(request.url).pathname.slice(1), cx: 0.5, cy: 0.5, cell: '', around: new Set() };
    return server.upgrade(request, { data }) ? undefined : new Response('ready');
  },
  websocket: {
    idleTimeout: 0,
    open: (socket) => socket.subscribe('world'),
    message(socket, frame) {
      const { op, pos, channel, text } = JSON.parse(frame);
      if (op === 'move') move(socket, pos);
      else say(socket, channel, text);
    },
  },
});
