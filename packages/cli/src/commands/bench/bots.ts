import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import type { Bot, Dialect } from './dialect.ts';
import { Hearing, type HearingAudit, speakerOf, textOf } from './hearing.ts';
import type { Histogram } from './histogram.ts';
import { Paths } from './paths.ts';
import { messagesIn, movesDue, now, type Plan, type Round, sampleSize, stepsAfter, strideThrough } from './plan.ts';
import { Sight, type SightAudit } from './sight.ts';
import { UpgradeRefused, Wire } from './wire.ts';

/** This process runs the bots whose index leaves `part` when divided by `parts`. */
export interface Share {
  part: number;
  parts: number;
}

/** Counts since the round began; `connected`, `throttled` and `closes` since the start. */
export interface Tally {
  connected: number;
  /** Connections that were answered 429 and tried again. */
  throttled: number;
  closes: Record<number, number>;
  sent: number;
  unsent: number;
  refusals: Record<string, { count: number; example: string }>;
  received: number;
  viewMoves: number;
  bytes: number;
  /** Of one core, while sending. */
  cpu: number;
  latency?: Histogram | undefined;
  viewLatency?: Histogram | undefined;
}

export interface Audit {
  hearing: HearingAudit;
  sight?: SightAudit | undefined;
}

interface Member extends Bot {
  unanswered: number;
  isSampled: boolean;
  read(payload: Buffer): void;
}

const JOINING_AT_ONCE = 64;
const TURN_MS = 5;
/** Bots that have fallen this far behind at the end of a round stop sending. */
const OVERTIME_MS = 5000;
const LONGEST_SETTLE_MS = 15_000;

/** One process's share of the bots. */
export class Bots {
  readonly #plan: Plan;
  readonly #share: Share;
  readonly #dialect: Dialect;
  readonly #paths: Paths;
  readonly #sampled: Set<number>;
  readonly #sight: Sight | undefined;
  readonly #members: (Member | undefined)[] = [];
  readonly #wires = new Set<Wire>();
  readonly #readBuffer = Buffer.allocUnsafe(256 * 1024);
  #tally = { connected: 0, throttled: 0, closes: {} as Tally['closes'], ...freshCounts() };
  #hearing: Hearing | undefined;
  #unspoken: number[] = [];
  #unanswered = 0;
  #isClosed = false;

  constructor(plan: Plan, share: Share, dialect: Dialect) {
    this.#plan = plan;
    this.#share = share;
    this.#dialect = dialect;
    this.#paths = new Paths(plan);
    const stride = strideThrough(plan.players);
    const sample = Array.from({ length: sampleSize(plan) }, (_, i) => (i * stride) % plan.players);
    this.#sampled = new Set(sample.filter((index) => index % share.parts === share.part));
    this.#sight = plan.view && dialect.views && new Sight(plan, this.#paths, dialect.views, [...this.#sampled]);
  }

  async join(): Promise<void> {
    const { players, joinSeconds } = this.#plan;
    let next = this.#share.part;
    const joinInTurn = async (): Promise<void> => {
      while (next < players && !this.#isClosed) {
        next += this.#share.parts;
        await this.#joinOne(next - this.#share.parts);
      }
    };
    await new Promise((resolve, reject) => {
      const late = new Error(`the bots had not all connected after ${joinSeconds} s`);
      const timer = setTimeout(reject, joinSeconds * 1000, late);
      Promise.all(Array.from({ length: JOINING_AT_ONCE }, joinInTurn))
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  }

  /** Sends each move and message when it is due, and always in that order, so that a speaker's position is known. */
  async offer(round: Round): Promise<void> {
    const plan = this.#plan;
    this.#hearing = new Hearing(plan, round, [...this.#sampled]);
    this.#sight?.begin(round);
    this.#unspoken = [];
    Object.assign(this.#tally, freshCounts());
    for (const wire of this.#wires) wire.bytesRead = 0;
    await sleep(round.startsAt - now());

    const [messages, lastMove, stride] = [
      messagesIn(round),
      movesDue(plan, round, Infinity),
      strideThrough(plan.players),
    ];
    const cpuBefore = process.cpuUsage();
    let [nth, move] = [0, round.firstMove];
    while ((nth < messages || move < lastMove) && !this.#isClosed) {
      const turnStart = now();
      const elapsed = turnStart - round.startsAt;
      const isOver = elapsed > round.seconds * 1000 + OVERTIME_MS;
      if (isOver) move = Math.max(move, lastMove - plan.players);
      let isIdle = false;
      for (let work = 1; !isIdle && (work % 64 !== 0 || now() - turnStart < TURN_MS); work++) {
        const due = nth < messages ? (nth * 1000) / round.rate : Infinity;
        if (move < movesDue(plan, round, Math.min(due, elapsed))) this.#move(move++);
        else if (due <= elapsed) this.#say(round.firstMessage + nth++, stride, isOver);
        else isIdle = true;
      }
      await (isIdle ? sleep(1) : breathe());
    }
    const { user, system } = process.cpuUsage(cpuBefore);
    this.#tally.cpu = (user + system) / 1000 / Math.max(now() - round.startsAt, round.seconds * 1000);
  }

  /** Waits until nothing more arrives, and returns the messages that were refused or never sent. */
  async settle(quietMs: number): Promise<number[]> {
    const deadline = now() + LONGEST_SETTLE_MS;
    const arrivals = (): number => (this.#hearing?.received ?? 0) + (this.#sight?.moves ?? 0);
    for (let seen = -1; (seen !== arrivals() || this.#unanswered > 0) && now() < deadline; await sleep(quietMs)) {
      seen = arrivals();
    }
    return this.#unspoken;
  }

  async audit(unspoken: number[], worstLatencyMs: number): Promise<Audit> {
    return {
      hearing: this.#hearing!.audit(this.#paths, new Set(unspoken), worstLatencyMs),
      sight: this.#sight?.audit(),
    };
  }

  async tally(): Promise<Tally> {
    let bytes = 0;
    for (const wire of this.#wires) bytes += wire.bytesRead;
    const [hearing, sight] = [this.#hearing, this.#sight];
    const seen = { viewMoves: sight?.moves ?? 0, viewLatency: sight?.latency };
    return { ...this.#tally, ...seen, bytes, received: hearing?.received ?? 0, latency: hearing?.latency };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const wire of this.#wires) wire.close();
  }

  async #joinOne(index: number): Promise<void> {
    const wire = await this.#open(index);
    const member: Member = {
      index,
      wire,
      x: this.#paths.x(index, 0),
      y: this.#paths.y(index, 0),
      unanswered: 0,
      isSampled: this.#sampled.has(index),
      read: (payload) => this.#read(member, payload),
    };
    if (member.isSampled) wire.onMessage = member.read;
    await this.#dialect.join(member);
    if (wire.isClosed) throw new Error('the server closed a connection that had just joined');
    wire.onClose = (code) => {
      this.#tally.connected--;
      this.#tally.closes[code] = (this.#tally.closes[code] ?? 0) + 1;
      this.#unanswered -= member.unanswered;
    };
    this.#members[Math.floor(index / this.#share.parts)] = member;
    this.#tally.connected++;
  }

  async #open(index: number): Promise<Wire> {
    const { urls } = this.#plan;
    const url = new URL(this.#dialect.endpoint(urls[index % urls.length]!, index));
    for (;;) {
      const wire = new Wire(url, this.#readBuffer);
      this.#wires.add(wire);
      try {
        await wire.opened;
        return wire;
      } catch (error) {
        this.#wires.delete(wire);
        if (!(error instanceof UpgradeRefused && error.status === 429)) throw error;
        this.#tally.throttled++;
        await sleep(Math.random() * 1000);
        if (this.#isClosed) throw error;
      }
    }
  }

  #member(index: number): Member | undefined {
    const { part, parts } = this.#share;
    return index % parts === part ? this.#members[(index - part) / parts] : undefined;
  }

  #move(move: number): void {
    const { players } = this.#plan;
    const member = this.#member(move % players);
    if (!member) return;
    const steps = stepsAfter(move + 1, member.index, players);
    member.x = this.#paths.x(member.index, steps);
    member.y = this.#paths.y(member.index, steps);
    this.#dialect.move(member);
  }

  #say(message: number, stride: number, isOver: boolean): void {
    const member = this.#member(speakerOf(message, stride, this.#plan.players));
    if (!member) return;
    if (isOver || member.wire.isClosed) {
      this.#tally.unsent++;
      this.#unspoken.push(message);
      return;
    }
    this.#tally.sent++;
    this.#dialect.say(member, this.#plan.scenario === 'world' ? 'world' : 'local', textOf(message), message);
    if (!this.#dialect.answers) return;
    member.unanswered++;
    this.#unanswered++;
    member.wire.onMessage = member.read;
  }

  /** A bot outside the sample reads its frames only while it waits for an answer. */
  #read(member: Member, payload: Buffer): void {
    if (member.isSampled) {
      this.#hearing?.read(member.index, payload);
      this.#sight?.read(member.index, payload);
    }
    if (member.unanswered === 0) return;
    for (const { ref, refusal } of this.#dialect.answers!(payload)) {
      member.unanswered--;
      this.#unanswered--;
      if (!refusal) continue;
      this.#unspoken.push(ref);
      this.#tally.refusals[refusal.code] ??= { count: 0, example: refusal.message };
      this.#tally.refusals[refusal.code]!.count++;
    }
    if (member.unanswered === 0 && !member.isSampled) member.wire.onMessage = undefined;
  }
}

function freshCounts(): Pick<Tally, 'sent' | 'unsent' | 'refusals' | 'cpu'> {
  return { sent: 0, unsent: 0, refusals: {}, cpu: 0 };
}
