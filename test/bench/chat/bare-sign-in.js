// The floor under a sign-in: Earshot's libraries accept a WebSocket and verify its token, and nothing else happens.
// Arguments: a port and the tokens' secret.
import websocket from '@fastify/websocket';
import Fastify from 'fastify';
import { jwtVerify } from 'jose';

const [port, secret] = process.argv.slice(2);
const key = await crypto.subtle.importKey('raw', Buffer.from(secret), { name: 'HMAC', hash: 'SHA-256' }, false, [
  'verify',
]);
const app = Fastify();
await app.register(websocket);
app.get('/readyz', async () => 'ready');
app.get('/v1/connect', { websocket: true }, (socket) => {
  socket.once('message', async (frame) => {
    const { payload } = await jwtVerify([JSON.parse(frame)].flat()[0].token, key);
    const welcome = {
      type: 'welcome',
      player: payload.sub,
      name: payload.sub,
      channels: {},
      expiresAt: 1000 * payload.exp,
    };
    socket.send(JSON.stringify([welcome]));
  });
});
await app.listen({ port: Number(port), host: '127.0.0.1' });
