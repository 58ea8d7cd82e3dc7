import type { ViewEvent } from '@earshot/protocol';
import type { Wire } from './wire.ts';

export interface Bot {
  index: number;
  wire: Wire;
  x: number;
  y: number;
}

export interface Answer {
  ref: number;
  /** Absent when the message was accepted. */
  refusal?: { code: string; message: string };
}

/** How to talk to one kind of server. The engine finds its own texts in whatever frames come back. */
export interface Dialect {
  /** Where a bot's WebSocket opens, given one of the plan's URLs. */
  endpoint(url: string, index: number): string;
  /** Signs in and takes up the bot's position. Resolves once it can hear. `nextMessage` helps to wait for that. */
  join(bot: Bot): Promise<void>;
  move(bot: Bot): void;
  /** `text` needs no escaping in JSON. `ref` is for `answers`. */
  say(bot: Bot, channel: 'local' | 'world', text: string, ref: number): void;
  /** The answers to `say` in a frame, if the server answers each one. Without this, a refusal counts as loss. */
  answers?(payload: Buffer): Answer[];
  /** The view events in a frame, and the index of the bot that an id in them stands for. */
  views?: { read(payload: Buffer): ViewEvent[]; indexOf(id: string): number };
}

/** Resolves at the first frame that `isAwaited` accepts. Rejects if that throws, or if the connection closes. */
export function nextMessage(wire: Wire, isAwaited: (payload: Buffer) => boolean): Promise<void> {
  const { onMessage, onClose } = wire;
  return new Promise((resolve, reject) => {
    wire.onClose = (code, reason) => reject(new Error(`the server closed the connection: ${code} ${reason}`.trim()));
    wire.onMessage = (payload) => {
      onMessage?.(payload);
      try {
        if (!isAwaited(payload)) return;
        resolve();
      } catch (error) {
        reject(error);
      }
      Object.assign(wire, { onMessage, onClose });
    };
  });
}
