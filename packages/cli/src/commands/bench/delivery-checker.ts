import { emptyHistogram, type Histogram, record } from './histogram.ts';
import type { Paths } from './paths.ts';
import { messagesIn, movesDue, now, type Plan, type Round, stepsAfter, strideThrough } from './plan.ts';

/** What the sampled bots received, compared with a brute-force check of every message against every sampled bot. */
export interface DeliveryAudit {
  /** Received, and in range when it was due. */
  delivered: number;
  /** Deliveries that had to happen, in whatever order the listener's moves and the message took effect. */
  expected: number;
  lost: number;
  /** Received although the listener was out of range in every possible order. */
  stray: number;
  duplicated: number;
}

const MARK = '~#';
const MARK_BYTES = Buffer.from(MARK);
const ZERO = 48;
const ROUNDING = 1e-6;
/** A listener's move may take effect this late, on top of the worst latency measured. */
const RACE_MS = 250;

const WORDS = 'meet near mill bring rope gate north camp wait here need help boss cave gold swim'.split(' ');

/** The words vary, so that a gateway does not take a bot's messages for a repeated advert. */
export function textOf(message: number): string {
  const picks = Math.imul(message + 1, 0x9e3779b1);
  let text = '';
  for (let shift = 8; shift < 32; shift += 4) text += `${WORDS[(picks >>> shift) & 15]} `;
  return `${text}${MARK}${message}.`;
}

/** One round's record of which messages each sampled bot of this process heard, and how late. */
export class DeliveryChecker {
  readonly latency: Histogram = emptyHistogram();
  received = 0;
  #duplicated = 0;
  readonly #plan: Plan;
  readonly #round: Round;
  readonly #messages: number;
  /** A bit for each message. */
  readonly #heard: Map<number, Uint8Array>;

  constructor(plan: Plan, round: Round, listeners: number[]) {
    this.#plan = plan;
    this.#round = round;
    this.#messages = messagesIn(round);
    this.#heard = new Map(listeners.map((index) => [index, new Uint8Array((this.#messages >> 3) + 1)]));
  }

  /** Finds the bots' texts in a frame without parsing it, so any protocol will do. */
  read(listener: number, payload: Buffer): void {
    const { startsAt, rate, firstMessage } = this.#round;
    const heard = this.#heard.get(listener)!;
    const elapsed = now() - startsAt;
    for (let at = payload.indexOf(MARK_BYTES); at >= 0; at = payload.indexOf(MARK_BYTES, at)) {
      let message = 0;
      for (at += MARK.length; payload[at]! >= ZERO && payload[at]! < ZERO + 10; at++) {
        message = message * 10 + payload[at]! - ZERO;
      }
      const nth = message - firstMessage;
      if (nth < 0 || nth >= this.#messages) continue;
      if (heard[nth >> 3]! & (1 << (nth & 7))) this.#duplicated++;
      else {
        heard[nth >> 3]! |= 1 << (nth & 7);
        this.received++;
        record(this.latency, elapsed - (nth * 1000) / rate);
      }
    }
  }

  /** `unspoken` holds the messages that were refused or never sent. */
  audit(paths: Paths, unspoken: Set<number>, worstLatencyMs: number): DeliveryAudit {
    const [plan, round] = [this.#plan, this.#round];
    const { players } = plan;
    const range = plan.scenario === 'world' ? Infinity : plan.range;
    const stride = strideThrough(players);
    const raceMs = worstLatencyMs + RACE_MS;
    const maxDrift = paths.stepLength * Math.ceil((raceMs / 1000) * plan.movesPerSecond + 1) + 0.02;
    const audit = { delivered: 0, expected: 0, lost: 0, stray: 0, duplicated: this.#duplicated };
    const listeners = [...this.#heard].map(([index, heard]) => ({ index, heard }));
    for (let nth = 0; nth < this.#messages; nth++) {
      if (unspoken.has(round.firstMessage + nth)) continue;
      const due = (nth * 1000) / round.rate;
      const moves = movesDue(plan, round, due);
      const speaker = speakerOf(round.firstMessage + nth, stride, players);
      const x = paths.x(speaker, stepsAfter(moves, speaker, players));
      const y = paths.y(speaker, stepsAfter(moves, speaker, players));
      for (const { index, heard } of listeners) {
        const wasHeard = (heard[nth >> 3]! & (1 << (nth & 7))) !== 0;
        const distance = paths.distance(index, stepsAfter(moves, index, players), x, y);
        if (wasHeard && distance <= range) audit.delivered++;
        let [nearest, furthest] = [distance, distance];
        if (Math.abs(distance - range) <= maxDrift) {
          const last = stepsAfter(movesDue(plan, round, due + raceMs), index, players);
          for (let step = stepsAfter(movesDue(plan, round, due - raceMs), index, players); step <= last; step++) {
            const then = paths.distance(index, step, x, y);
            nearest = Math.min(nearest, then);
            furthest = Math.max(furthest, then);
          }
        }
        if (furthest < range - ROUNDING) {
          audit.expected++;
          if (!wasHeard) audit.lost++;
        } else if (wasHeard && nearest > range + ROUNDING) audit.stray++;
      }
    }
    return audit;
  }
}

/** Bots speak in turn, so each stays as far below its rate limit as it can. */
export function speakerOf(message: number, stride: number, players: number): number {
  return ((message % players) * stride) % players;
}
