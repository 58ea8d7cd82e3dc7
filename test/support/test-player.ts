import { once } from 'node:events';
import { type ClientOptions, WebSocket } from 'ws';
import { until } from './until.ts';

// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever came over the wire
export type Json = any;

/** A bare WebSocket client that records everything that it is sent. */
export class TestPlayer {
  readonly id: string;
  readonly socket: WebSocket;
  readonly opened: Promise<unknown>;
  events: Json[] = [];
  largestFrame = 0;
  closeCode: number | undefined;
  welcome: Json;
  place: Json;
  private refs = 0;
  private readonly waiting = new Map<unknown, (reply: Json) => void>();

  constructor(id: string, port: number, options?: ClientOptions) {
    this.id = id;
    this.socket = new WebSocket(`ws://127.0.0.1:${port}/v1/connect`, options);
    this.opened = once(this.socket, 'open');
    this.socket.on('error', () => {});
    this.socket.on('close', (code) => {
      this.closeCode = code;
      for (const settle of this.waiting.values()) settle({ type: 'closed', code });
    });
    this.socket.on('message', (frame: Buffer, binary) => {
      if (binary) throw new Error('the gateway sent a binary frame');
      this.largestFrame = Math.max(this.largestFrame, frame.length);
      for (const event of JSON.parse(frame.toString())) {
        this.events.push(event);
        this.waiting.get(event.ref)?.(event);
        this.waiting.delete(event.ref);
      }
    });
  }

  send(op: unknown) {
    this.socket.send(JSON.stringify(op));
  }

  /** Resolves with the `ok` or the `error`. */
  ask(op: object): Promise<Json> {
    const ref = `r${++this.refs}`;
    this.send({ ...op, ref });
    return new Promise((resolve) =>
      this.closeCode ? resolve({ type: 'closed', code: this.closeCode }) : this.waiting.set(ref, resolve),
    );
  }

  async ok(op: object): Promise<Json> {
    const { type, ref: _, ...fields } = await this.ask(op);
    if (type !== 'ok') throw new Error(`${JSON.stringify(op).slice(0, 200)} got ${type} ${JSON.stringify(fields)}`);
    return fields;
  }

  /** The error's code, or undefined if the op succeeded. */
  async code(op: object) {
    return (await this.ask(op)).code;
  }

  say(channel: string, text: string, more: object = {}) {
    return this.ok({ op: 'say', channel, text, ...more });
  }

  /** Waits for an event that has these fields. */
  event(fields: Record<string, unknown>, seconds?: number): Promise<Json> {
    return until(() => this.all(fields)[0], { seconds }).catch(() => {
      throw new Error(
        `${this.id} got no ${JSON.stringify(fields)}; last: ${JSON.stringify(this.events.slice(-3)).slice(0, 600)}`,
      );
    });
  }

  all(fields: Record<string, unknown>): Json[] {
    return this.events.filter((event) => Object.entries(fields).every(([name, value]) => event[name] === value));
  }

  hears(text: string, seconds?: number) {
    return this.event({ type: 'message', text }, seconds);
  }

  texts(channel: string): string[] {
    return this.all({ type: 'message', channel }).map(({ text }) => text);
  }

  closed(seconds?: number) {
    return until(() => this.closeCode, { seconds });
  }

  async leave() {
    this.socket.close();
    await this.closed();
  }
}
