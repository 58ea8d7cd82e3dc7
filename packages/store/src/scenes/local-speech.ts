import { randomInt } from 'node:crypto';
import type { EncodedMessage, MessageKind } from '@earshot/protocol';
import { type Keys, keyPart } from '../keys.ts';
import { NODE_ID_LENGTH } from '../processes/ids.ts';

/** Where a local message was spoken and how far it carries. x and y are the ground, whichever axis is up. */
export interface SpeechOrigin {
  x: number;
  y: number;
  z: number;
  /** `WHOLE_CELL` addresses everyone in one cell. Then x and y are the cell's numbers, and `height` is its side. */
  radius: number;
  height: number;
  /** The speaker's layers. Undefined stands for the default. */
  heardOn?: readonly string[] | undefined;
  /** Otherwise each gateway looks up the speaker's interiors by the position. */
  throughWalls?: boolean | undefined;
}

export const WHOLE_CELL = -1;
/** As a radius, this addresses everyone in the line. */
export const WHOLE_LINE = -2;

export interface AreaAddress {
  scene: string;
  line: number;
  ax: number;
  ay: number;
}

/** A local message on its way to listeners. */
export interface LocalMessage extends Pick<EncodedMessage, 'id' | 'author'> {
  kind: MessageKind;
  /** The `message` event. */
  bytes: Uint8Array;
}

export function localMessageOf({ id, author, json }: EncodedMessage, kind: MessageKind = 'text'): LocalMessage {
  return { id, author, kind, bytes: Buffer.from(json) };
}

/**
 * The origin and the copy id as doubles, the byte lengths of the id, the author and the event, the kind, `throughWalls`
 * and the byte length of the layers.
 */
const HEADER_BYTES = 6 * 8 + 3 * 2 + 1 + 1 + 2;
const KINDS: MessageKind[] = ['text', 'preset', 'system'];

/** An id for the copies of a message that goes to several areas, so that a gateway delivers only one. 0 for one area. */
export function copyIdFor(areas: number): number {
  return areas > 1 ? randomInt(1, 2 ** 48) : 0;
}

export function areaTopic(keys: Keys, { scene, line, ax, ay }: AreaAddress): string {
  return keys.tagged(`area:${keyPart(scene)}:${line}:${ax}:${ay}`);
}

/**
 * The local messages that one process publishes to one area at a time: its node id, and then a record for each.
 * The author is in UTF-16, which keeps any id exact, and is empty for the system. The layers are JSON, or empty.
 */
export class SpeechBatch {
  #bytes = Buffer.allocUnsafe(1024);
  #view = viewOf(this.#bytes);
  #length: number;

  constructor(nodeId: string) {
    this.#length = this.#bytes.write(nodeId, 'latin1');
  }

  add({ x, y, z, radius, height, heardOn, throughWalls }: SpeechOrigin, message: LocalMessage, copyId: number): this {
    const { id, bytes: event } = message;
    const author = message.author ?? '';
    const layers = heardOn ? JSON.stringify(heardOn) : '';
    const layerBytes = layers ? Buffer.byteLength(layers) : 0;
    const end = this.#length + HEADER_BYTES + layerBytes + id.length + 2 * author.length + event.length;
    if (end > this.#bytes.length) {
      const full = this.#bytes;
      this.#bytes = Buffer.allocUnsafe(4 * end);
      this.#view = viewOf(this.#bytes);
      full.copy(this.#bytes, 0, 0, this.#length);
    }
    const [bytes, header] = [this.#bytes, this.#view];
    let at = this.#length;
    header.setFloat64(at, x, true);
    header.setFloat64(at + 8, y, true);
    header.setFloat64(at + 16, z, true);
    header.setFloat64(at + 24, radius, true);
    header.setFloat64(at + 32, height, true);
    header.setFloat64(at + 40, copyId, true);
    header.setUint16(at + 48, id.length, true);
    header.setUint16(at + 50, 2 * author.length, true);
    header.setUint16(at + 52, event.length, true);
    header.setUint8(at + 54, KINDS.indexOf(message.kind));
    header.setUint8(at + 55, throughWalls ? 1 : 0);
    header.setUint16(at + 56, layerBytes, true);
    at += HEADER_BYTES;
    if (layers) at += bytes.write(layers, at);
    // For a few characters, a loop is several times quicker than `write`.
    for (let i = 0; i < id.length; i++) bytes[at++] = id.charCodeAt(i);
    for (let i = 0; i < author.length; i++, at += 2) header.setUint16(at, author.charCodeAt(i), true);
    bytes.set(event, at);
    this.#length = end;
    return this;
  }

  payload(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** Calls `receive` for each message of a batch, unless the process `nodeId` published the batch itself. */
export function readSpeech(
  payload: Buffer,
  nodeId: string,
  receive: (origin: SpeechOrigin, message: LocalMessage, copyId: number) => void,
): void {
  if (payload.toString('latin1', 0, NODE_ID_LENGTH) === nodeId) return;
  for (let at = NODE_ID_LENGTH; at < payload.length; ) {
    const layersStart = at + HEADER_BYTES;
    const idStart = layersStart + payload.readUInt16LE(at + 56);
    const origin: SpeechOrigin = {
      x: payload.readDoubleLE(at),
      y: payload.readDoubleLE(at + 8),
      z: payload.readDoubleLE(at + 16),
      radius: payload.readDoubleLE(at + 24),
      height: payload.readDoubleLE(at + 32),
      heardOn: idStart > layersStart ? JSON.parse(payload.toString('utf8', layersStart, idStart)) : undefined,
      throughWalls: payload[at + 55] === 1 || undefined,
    };
    const copyId = payload.readDoubleLE(at + 40);
    const kind = KINDS[payload[at + 54]!]!;
    const authorStart = idStart + payload.readUInt16LE(at + 48);
    const eventStart = authorStart + payload.readUInt16LE(at + 50);
    at = eventStart + payload.readUInt16LE(at + 52);
    const id = payload.toString('latin1', idStart, authorStart);
    const author = payload.toString('utf16le', authorStart, eventStart) || null;
    receive(origin, { id, author, kind, bytes: payload.subarray(eventStart, at) }, copyId);
  }
}
