import { EnterFlag, NO_FACING, Order, Tag } from '@earshot/protocol/binary';
import { Writer, writeUnsignedCode } from '@earshot/protocol/binary-writer';
import { BINARY_ITEM, ITEM_BYTES } from '../transport/frames.ts';
import type { Outbox } from '../transport/outbox.ts';
import type { Baseline } from './baseline.ts';
import type { EntitySnapshot, WatcherFilter } from './entity-snapshot.ts';
import type { ViewWriter } from './view-writer.ts';

/** No record is longer, so one always fits an item that has this much room. */
const RECORD_BYTES = 8 * 1024;
/** This many moves of the longest kind, each with its slot, fit a record. */
const MOVES_PER_RECORD = 200;
/** With more slots than this for each move, listing the moves is shorter than a bit for each slot. */
const SLOTS_PER_MOVE = 12;
const MAX_LATER_MS = 255 - Tag.later;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Records that must wait until the moves have been written. */
class Pending {
  readonly writer = new Writer();
  /** Where each record ends. */
  readonly ends: number[] = [];

  begin(tag: number, slot: number): Writer {
    this.writer.byte(tag);
    this.writer.uint(slot);
    return this.writer;
  }

  /** Returns the record's length. */
  end(): number {
    const start = this.ends.at(-1) ?? 0;
    this.ends.push(this.writer.length);
    return this.writer.length - start;
  }
}

/** Writes `view` events as the records of docs/binary-views.md. */
export class BinaryViewWriter implements ViewWriter {
  /** The outbox item that is being written. */
  readonly #item = new Writer();
  readonly #changes = new Pending();
  readonly #emits = new Pending();
  /** The first `#moveCount` are the slots that moved. */
  readonly #moved: number[] = [];
  #moveCount = 0;
  #isSorted = true;
  #unflushed: Outbox[] = [];
  #baseline: Baseline | undefined;
  #at = 0;
  #bytes = 0;

  begin(baseline: Baseline, at: number): void {
    this.#baseline = baseline;
    this.#at = at;
    this.#bytes = this.#moveCount = 0;
    this.#isSorted = true;
  }

  leave(slot: number, finalEmits: string[] = []): void {
    for (const json of finalEmits) this.emit(slot, json);
    this.#writePending(this.#emits);
    this.#record(Tag.leave).uint(slot);
  }

  enter(snapshot: EntitySnapshot, filter: WatcherFilter): number {
    const { id, kind, name } = snapshot.props;
    const { x, y, z, yUp, facing } = snapshot.motion;
    snapshot.motion.keepTrail();
    const state = snapshot.stateFor(filter);
    const flags =
      (UUID.test(id) ? EnterFlag.uuid : 0) |
      (kind === 'player' ? 0 : EnterFlag.kind) |
      (name === undefined ? 0 : name === id ? EnterFlag.nameIsId : EnterFlag.name) |
      (yUp ? EnterFlag.yUp : 0) |
      (facing === NO_FACING ? 0 : EnterFlag.facing) |
      (state === undefined ? 0 : EnterFlag.state);
    const item = this.#record(Tag.enter);
    const start = item.length - 1;
    item.byte(flags);
    if (flags & EnterFlag.uuid) item.bytes(Buffer.from(id.replaceAll('-', ''), 'hex'));
    else item.text(id);
    if (flags & EnterFlag.kind) item.text(kind);
    if (flags & EnterFlag.name) item.text(name!);
    item.int(x);
    item.int(yUp ? z : y);
    item.int(yUp ? y : z);
    if (flags & EnterFlag.facing) item.byte(facing);
    if (state !== undefined) item.text(state);
    return item.length - start;
  }

  move(slot: number): number {
    const { snapshots, known, previous } = this.#baseline!;
    const count = this.#moveCount++;
    if (count > 0 && slot < this.#moved[count - 1]!) this.#isSorted = false;
    this.#moved[count] = slot;
    return 1 + (snapshots[slot]!.motion.bitsFor(known[slot]!, previous[slot]!) >> 3);
  }

  change(slot: number, since: number, filter: WatcherFilter): number {
    const snapshot = this.#baseline!.snapshots[slot]!;
    const keys = snapshot.changedKeys(since, filter);
    if (keys) this.#changes.begin(Tag.keys, slot).bytes(keys);
    else this.#changes.begin(Tag.state, slot).text(snapshot.stateFor(filter) ?? 'null');
    return this.#changes.end();
  }

  emit(slot: number, json: string): number {
    const idLength = '{"id":,'.length + this.#baseline!.snapshots[slot]!.idJson.length;
    this.#emits.begin(Tag.emit, slot).text(`{${json.slice(idLength)}`);
    return this.#emits.end();
  }

  end(isSynced: boolean): number {
    if (this.#moveCount > 0) this.#writeMoves(this.#baseline!);
    this.#writePending(this.#changes);
    this.#writePending(this.#emits);
    if (isSynced) this.#record(Tag.synced);
    this.#sendItem();
    this.#baseline = undefined;
    return this.#bytes;
  }

  flush(): void {
    for (const outbox of this.#unflushed) outbox.flush();
    this.#unflushed = [];
  }

  #writeMoves(baseline: Baseline): void {
    const count = this.#moveCount;
    if (!this.#isSorted) {
      this.#moved.length = count;
      this.#moved.sort((a, b) => a - b);
    }
    if (count <= MOVES_PER_RECORD && baseline.snapshots.length <= count * SLOTS_PER_MOVE) this.#writeAllSlots(baseline);
    else for (let from = 0; from < count; from += MOVES_PER_RECORD) this.#writeFewMoves(baseline, from);
    if (baseline.watcher === undefined) this.#unflushed.push(baseline.outbox);
  }

  #writeAllSlots(baseline: Baseline): void {
    const item = this.#record(Tag.moves);
    let next = 0;
    for (let i = 0; i < this.#moveCount; i++) {
      const slot = this.#moved[i]!;
      item.bits(1, slot - next + 1);
      this.#writeMove(baseline, slot);
      next = slot + 1;
    }
    item.bits(0, baseline.snapshots.length - next);
    item.endBits();
  }

  #writeFewMoves(baseline: Baseline, from: number): void {
    const item = this.#record(Tag.fewMoves);
    const to = Math.min(this.#moveCount, from + MOVES_PER_RECORD);
    item.uint(to - from);
    for (let i = from, next = 0; i < to; i++) {
      const slot = this.#moved[i]!;
      writeUnsignedCode(item, slot - next, Order.skip);
      this.#writeMove(baseline, slot);
      next = slot + 1;
    }
    item.endBits();
  }

  #writeMove({ snapshots, known, previous }: Baseline, slot: number): void {
    const { motion } = snapshots[slot]!;
    previous[slot] = motion.write(this.#item, known[slot]!, previous[slot]!);
    known[slot] = motion.latest;
  }

  #writePending({ writer, ends }: Pending): void {
    if (ends.length === 0) return;
    const records = writer.written;
    for (const [i, end] of ends.entries()) this.#openItem().bytes(records.subarray(ends[i - 1] ?? 0, end));
    writer.length = ends.length = 0;
  }

  #record(tag: number): Writer {
    this.#openItem().byte(tag);
    return this.#item;
  }

  /** Returns an item that has room for a record. A game server's views share a connection, so each item names its watcher. */
  #openItem(): Writer {
    const item = this.#item;
    if (item.length > ITEM_BYTES - RECORD_BYTES) this.#sendItem();
    if (item.length > 0) return item;
    const baseline = this.#baseline!;
    const later = this.#at - baseline.sentAt;
    item.byte(BINARY_ITEM);
    if (baseline.watcher !== undefined) {
      item.byte(Tag.watcher);
      item.text(baseline.watcher);
    } else baseline.sentAt = this.#at;
    if (later >= 0 && later <= MAX_LATER_MS) item.byte(Tag.later + later);
    else {
      item.byte(Tag.time);
      item.uint(this.#at);
    }
    return item;
  }

  #sendItem(): void {
    const item = this.#item;
    if (item.length === 0) return;
    this.#baseline!.outbox.push(Buffer.from(item.written));
    this.#bytes += item.length;
    item.length = 0;
  }
}
