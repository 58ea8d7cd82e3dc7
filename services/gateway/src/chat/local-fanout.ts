import { withRoom } from '@earshot/aoi/with-room';
import type { EncodedMessage, MessageKind } from '@earshot/protocol';
import {
  type LocalMessage,
  localMessageOf,
  type SpeechOrigin,
  type Store,
  WHOLE_CELL,
  WHOLE_LINE,
} from '@earshot/store';
import { defineContract, type Rpc } from '@earshot/store/processes/rpc';
import type { Metrics } from '../metrics.ts';
import type { Areas } from '../scenes/areas.ts';
import type { Point } from '../scenes/geometry.ts';
import { type Entity, isPlayer, type Line, type LineInfo, SERVER_ENTITY } from '../scenes/line.ts';
import type { Lines } from '../scenes/lines.ts';
import type { Player } from '../sessions/player.ts';
import type { Session, SessionListener } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { SendQueues } from '../transport/send-queues.ts';
import type { RecentLocalMessages } from './recent-local-messages.ts';

interface SceneSpeech {
  scene: string;
  line: number;
  origin: SpeechOrigin;
  message: EncodedMessage;
  kind: MessageKind;
}

/** Areas cover only what is near, so a message on `scene` goes to the group of every gateway in the scene. */
const SCENE_SPEECH_RPC = defineContract<{ deliver(speech: SceneSpeech): void }>('sceneSpeech');

const NO_SLOT = -2;

/** Delivers messages on `local` and `scene`. It visits a listener's `Player` only if they filter messages. */
export class LocalFanout implements SessionListener {
  readonly #rpc: Rpc;
  readonly #lines: Lines;
  readonly #queues: SendQueues;
  readonly #recentMessages: RecentLocalMessages;
  readonly #metrics: Metrics;
  /** Both by session slot. */
  #idHashes: Int32Array = new Int32Array(64);
  readonly #filtering: (Player | undefined)[] = [];
  /** The slots that the current message goes to. */
  #recipients: Int32Array = new Int32Array(64);

  constructor(
    { rpc, ids }: Store,
    sessions: Sessions,
    areas: Areas,
    lines: Lines,
    queues: SendQueues,
    recentMessages: RecentLocalMessages,
    metrics: Metrics,
  ) {
    this.#rpc = rpc;
    this.#lines = lines;
    this.#queues = queues;
    this.#recentMessages = recentMessages;
    this.#metrics = metrics;
    sessions.addListener(this);
    areas.onSpeech((area, origin, message) => {
      const line = lines.get(area.scene, area.line);
      if (line) this.#deliver(line, origin, message);
    });
    rpc.serve(SCENE_SPEECH_RPC, {
      deliver: ({ scene, line: number, origin, message, kind }, from) => {
        const line = lines.get(scene, number);
        if (line && from !== ids.nodeId) this.#deliver(line, origin, localMessageOf(message, kind));
      },
    });
  }

  restrictionsChanged({ slot, player }: Session): void {
    this.#idHashes = withRoom(this.#idHashes, slot + 1);
    this.#idHashes[slot] = player.idHash;
    while (this.#filtering.length < slot) this.#filtering.push(undefined);
    this.#filtering[slot] = player.filtersMessages ? player : undefined;
  }

  ended({ slot }: Session): void {
    this.#filtering[slot] = undefined;
  }

  /**
   * Delivers to this gateway's listeners at once, and publishes once for all the other gateways. `speaker` may be an
   * earlier copy of the entity.
   */
  speak(speaker: Entity, range: string, message: LocalMessage): void {
    const { line, x, y, z } = speaker;
    const { radius, height, throughWalls } = line.geometry.range(range);
    const origin = { x, y, z, radius, height, heardOn: speaker.props.layers?.heardOn, throughWalls };
    this.#deliver(this.#lineOf(speaker), origin, message, speaker);
    line.publish(speaker, origin, message);
  }

  /** Like `speak`, to the speaker's whole line. */
  speakToScene(speaker: Entity, message: EncodedMessage, kind: MessageKind): void {
    const { line, x, y, z, props } = speaker;
    const { scene, number } = line;
    const origin = { x, y, z, radius: WHOLE_LINE, height: 0, heardOn: props.layers?.heardOn, throughWalls: true };
    this.#deliver(this.#lineOf(speaker), origin, localMessageOf(message, kind), speaker);
    this.#rpc.send(`scene:${scene}`, SCENE_SPEECH_RPC, 'deliver', { scene, line: number, origin, message, kind });
  }

  /** Delivers to one player, wherever they stand. */
  sendTo({ slot, player }: Session, message: LocalMessage): void {
    this.#recipients[0] = slot;
    if (accepts(player, message)) this.#send(message, 1);
  }

  /** The line of an earlier copy may have been closed and opened again. */
  #lineOf({ line }: Entity): Line {
    return line.isEmpty ? (this.#lines.get(line.scene, line.number) ?? line) : line;
  }

  /** A speaker gets their own message, whatever their layers and wherever they are by now. */
  #deliver(line: Line, origin: SpeechOrigin, message: LocalMessage, speaker?: Entity): void {
    const listeners = line.findListeners(origin);
    const { found, outboxSlots } = line;
    this.#recipients = withRoom(this.#recipients, listeners + 1);
    const recipients = this.#recipients;
    const filtering = this.#filtering;
    const reachesEntities = origin.radius !== WHOLE_LINE;
    const ownSlot = speaker?.session?.welcomed && isPlayer(speaker) ? speaker.session.slot : NO_SLOT;
    let count = 0;
    if (ownSlot !== NO_SLOT) recipients[count++] = ownSlot;
    else if (reachesEntities && speaker?.props.hears && !isPlayer(speaker)) this.#sendToServer(speaker, message);
    for (let i = 0; i < listeners; i++) {
      const slot = outboxSlots[found[i]!]!;
      if (slot === SERVER_ENTITY) {
        const entity = line.listener(found[i]!);
        if (reachesEntities && entity !== speaker) this.#sendToServer(entity, message);
      } else if (slot !== ownSlot) {
        const player = filtering[slot];
        if (player === undefined || accepts(player, message)) recipients[count++] = slot;
      }
    }
    if (count > 0) this.#send(message, count, line.info, origin.radius === WHOLE_CELL ? undefined : origin);
  }

  #sendToServer({ session, props }: Entity, { bytes }: LocalMessage): void {
    if (!session) return;
    const ending = Buffer.from(`,"listener":${JSON.stringify(props.id)}}`);
    session.outbox.push(Buffer.concat([bytes.subarray(0, -1), ending]));
    this.#metrics.deliveries++;
  }

  #send(message: LocalMessage, count: number, line?: LineInfo, point?: Point): void {
    this.#recentMessages.record(message, this.#recipients, count, this.#idHashes, line, point);
    this.#queues.addToAll(message.bytes, this.#recipients, count);
    this.#metrics.deliveries += count;
  }
}

function accepts(player: Player, { author, kind }: LocalMessage): boolean {
  return player.hears(author, false) && player.receives(author, kind);
}
