import {
  acceptData,
  acceptText,
  type Cell,
  cellChannel,
  encodeMessage,
  parseCellChannel,
  quote,
  Refusal,
  reachOf,
  type SceneSettings,
  type Settings,
  type Speech,
  SYSTEM,
  sceneName,
} from '@earshot/protocol';
import type { Posted } from '@earshot/protocol/rest';
import { keyPart } from '../keys.ts';
import { NODE_ID_LENGTH } from '../processes/ids.ts';
import { areaTopic, copyIdFor, localMessageOf, SpeechBatch, WHOLE_CELL } from '../scenes/local-speech.ts';
import { sceneSettings } from '../scenes/scene-settings.ts';
import type { Store } from '../store.ts';
import { type IdempotencyRecord, SYSTEM_IDEMPOTENCY_MS } from './idempotency.ts';

/** A sender id that no process has, so that a gateway in this same process does not skip the batch as its own. */
const NO_GATEWAY = '*'.repeat(NODE_ID_LENGTH);

/**
 * KEYS: the area's topic, the idempotency record. ARGV: the batch, the message's id, the record's TTL in ms.
 * Returns the id of the first message with this key.
 */
const PUBLISH_ONCE = `#!lua
local earlier = redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3], 'NX', 'GET')
if not earlier then redis.call('SPUBLISH', KEYS[1], ARGV[1]) end
return earlier or ARGV[2]
`;

/** These functions come from `@earshot/aoi`. They are passed in because the store does not depend on it. */
export interface AreaRule {
  cellOf(coordinate: number, cellSize: number): number;
  cellsPerArea(cellSize: number, reach: number): number;
}

export interface SystemMessage {
  text: string;
  data?: unknown;
  /** A repeat on the same channel within a week sends nothing, and gets the first result. */
  key?: string | undefined;
}

/** Posts system messages to a logged channel, to the players in a cell, or to one player. */
export class SystemMessages {
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #areaRule: AreaRule;
  readonly #publishOnce;

  constructor(store: Store, settings: Settings, areaRule: AreaRule) {
    this.#store = store;
    this.#settings = settings;
    this.#areaRule = areaRule;
    this.#publishOnce = store.redis.script<string>(PUBLISH_ONCE);
  }

  /** Refuses a malformed channel, an unknown type or scene, and bad text or data. Sends nothing. */
  async check(channel: string, message: SystemMessage): Promise<void> {
    const cell = cellIn(channel);
    if (cell) await this.#sceneOf(cell);
    else this.#store.channels.typeOf(channel);
    this.#speech(channel, message);
  }

  async post(channel: string, message: SystemMessage): Promise<Posted> {
    const cell = cellIn(channel);
    if (cell) return this.#postInCell(cell, this.#speech('local', message), message.key);
    const { settings } = await this.#store.channels.inspect(channel);
    const speech = this.#speech(channel, message);
    const entry = { event: encodeMessage(speech).json, key: message.key, result: { id: speech.id } };
    const outcome = await this.#store.logs.append(this.#store.keys.channel(channel), settings, entry);
    if (typeof outcome === 'string') throw new Refusal('not_found', `there is no channel ${channel}`);
    return posted(outcome);
  }

  async whisper(player: string, message: SystemMessage): Promise<Posted> {
    const { whispers, channels } = this.#store;
    const speech = { ...this.#speech('whisper', message), to: player };
    const whisper = { id: speech.id, to: player, key: message.key, eventWith: () => encodeMessage(speech).json };
    return posted(await whispers.post(whisper, channels.types.whisper));
  }

  #speech(channel: string, { text, data }: SystemMessage): Speech {
    const { textLength, dataBytes } = this.#settings.limits;
    return {
      id: this.#store.ids.next(),
      channel,
      speaker: SYSTEM,
      text: acceptText(text, textLength),
      data: data === undefined ? undefined : acceptData(data, dataBytes),
    };
  }

  /**
   * A key gets two idempotency records. One shares the topic's hash slot, so that it is written atomically with the
   * publish. The other belongs to the cell, so that it still applies after the scene's areas change.
   */
  async #postInCell(cell: Cell, speech: Speech, key: string | undefined): Promise<Posted> {
    const { redis, keys } = this.#store;
    const { cx, cy } = cell;
    const settings = await this.#sceneOf(cell);
    const topics = this.#topicsOf(cell, settings);
    const origin = { x: cx, y: cy, z: 0, radius: WHOLE_CELL, height: settings.cellSize };
    const message = localMessageOf(encodeMessage(speech), 'system');
    const batch = new SpeechBatch(NO_GATEWAY).add(origin, message, copyIdFor(topics.length)).payload();
    const publish = (to: string[]): Promise<unknown> =>
      Promise.all(to.map((topic) => redis.send((client) => client.spublish(topic, batch))));
    if (key === undefined) return publish(topics).then(() => ({ id: speech.id }));

    const cellRecord = `${keys.tagged(keyPart(cellChannel(cell)))}:receipt:${keyPart(key)}`;
    const earlier = await redis.send((client) => client.get(cellRecord));
    if (earlier) return { id: earlier };
    const areaRecord = `${topics[0]}:receipt:${cx}:${cy}:${keyPart(key)}`;
    const id = await this.#publishOnce([topics[0]!, areaRecord], [batch, speech.id, SYSTEM_IDEMPOTENCY_MS]);
    if (id === speech.id) await publish(topics.slice(1));
    await redis.send((client) => client.set(cellRecord, id, 'PX', SYSTEM_IDEMPOTENCY_MS));
    return { id };
  }

  /** The topic of the cell's area. Shortly after a settings change, also those of its centre's earlier areas. */
  #topicsOf({ scene, line, cx, cy }: Cell, settings: SceneSettings): string[] {
    const { cellOf, cellsPerArea } = this.#areaRule;
    const current = { cellSize: settings.cellSize, reach: reachOf(settings) };
    const topics = [current, ...this.#store.live.earlierAreas(sceneName(scene))].map(({ cellSize, reach }) => {
      const areaOf = (cell: number): number =>
        cellOf(cellOf((cell - 0.5) * current.cellSize, cellSize), cellsPerArea(cellSize, reach));
      return areaTopic(this.#store.keys, { scene, line, ax: areaOf(cx), ay: areaOf(cy) });
    });
    return [...new Set(topics)];
  }

  #sceneOf({ scene }: Cell): Promise<SceneSettings> {
    return sceneSettings(this.#store, sceneName(scene));
  }
}

function posted({ result, cursor }: IdempotencyRecord): Posted {
  return { id: result.id, cursor };
}

function cellIn(channel: string): Cell | undefined {
  const cell = parseCellChannel(channel);
  if (cell || !channel.startsWith('cell:')) return cell;
  throw new Refusal('bad_request', `a cell’s channel id is cell:<scene>:<line>:<cx>:<cy>, not ${quote(channel)}`);
}
