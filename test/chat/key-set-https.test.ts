import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificate } from '../support/redis-groups.ts';

const KEY_SET = new URL('../../services/gateway/src/sessions/key-set.ts', import.meta.url);

async function listen(server: Server, scheme: string) {
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `${scheme}://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('a key set follows a redirect to https, but not one from https to http', async () => {
  const { certFile, keyFile, remove } = await makeCertificate();
  onTestFinished(remove);
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({ format: 'jwk' });
  const served: string[] = [];
  const answer: RequestListener = ({ url, headers }, response) => {
    if (url !== '/keys') return response.writeHead(302, { location: `${url === '/down' ? plain : secure}/keys` }).end();
    served.push(`${headers.host}`);
    return response.end(JSON.stringify({ keys: [key] }));
  };
  const plain = await listen(createServer(answer), 'http');
  const secure = await listen(
    createTlsServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, answer),
    'https',
  );

  // Node reads NODE_EXTRA_CA_CERTS only as it starts.
  const code = `
    import { KeySet } from '${KEY_SET}';
    for (const url of ${JSON.stringify([`${secure}/up`, `${plain}/up`, `${secure}/down`])}) {
      const keys = new KeySet(url, { warn: ({ cause }) => console.log(cause) });
      console.log(await keys.find({ alg: 'ES256' }).then(() => 'found', () => 'unavailable'));
    }`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', code];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, NODE_EXTRA_CA_CERTS: certFile },
  });
  expect(stdout.trim().split('\n')).toEqual(['found', 'found', 'it redirects from https: to http:', 'unavailable']);
  expect(served).toEqual([new URL(secure).host, new URL(secure).host]);
});
