import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

const HEADER_BYTES = 12;

/** Stands in for Docker's DNS: it answers any name with what `addresses` holds at the time. Returns `host:port`. */
export async function startNameServer(addresses: string[]): Promise<string> {
  const socket = createSocket('udp4').on('message', (query, asker) => {
    const question = query.subarray(HEADER_BYTES, query.indexOf(0, HEADER_BYTES) + 5);
    const wanted = question.readUInt16BE(question.length - 4) === 1 ? addresses : [];
    const header = [query[0]!, query[1]!, 0x81, 0x80, 0, 1, 0, wanted.length, 0, 0, 0, 0];
    // The question's name, type A, class IN, good for 1 s, and four bytes of address.
    const answers = wanted.flatMap((address) => [
      0xc0,
      HEADER_BYTES,
      0,
      1,
      0,
      1,
      0,
      0,
      0,
      1,
      0,
      4,
      ...address.split('.').map(Number),
    ]);
    socket.send(Buffer.from([...header, ...question, ...answers]), asker.port, asker.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return `127.0.0.1:${socket.address().port}`;
}
