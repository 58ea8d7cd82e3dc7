import { useAdmin } from '../support/admin.ts';
import { until } from '../support/until.ts';
import { type Arrival, type TestPlayer, token, useWorld } from '../support/world.ts';

const PRESETS = { gg: 'Good game!', hi: 'Hello!' };

/** Two gateways and an admin, with ways to give a player rules. */
export function useRules(config: object = {}) {
  const world = useWorld({ presets: PRESETS, ...config });
  const admin = useAdmin(world);

  /** Resolves once the player has been sent all that the system said to them before. */
  async function fence(player: TestPlayer, channel = 'whisper') {
    const text = world.unique('fence');
    const path = channel === 'whisper' ? `/v1/players/${player.id}` : `/v1/channels/${channel}`;
    await admin.ok('POST', `${path}/messages`, { text });
    await until(() => player.all({ text })[0]);
  }

  return {
    world,
    admin,
    fence,
    connect: (gateway: number, rules: object, more: Arrival = {}) =>
      world.connect(gateway, { ...more, claims: { rules } }),
    refresh: (player: TestPlayer, rules?: object) =>
      player.ok({ op: 'refresh', token: token({ sub: player.id, scenes: ['*'], rules }) }),
    /** A record's changes and its whispers keep their order, so the rules are in force after the fence. */
    async setRules(player: TestPlayer, rules: object) {
      await admin.ok('PUT', `/v1/players/${player.id}/rules`, rules);
      await fence(player);
    },
  };
}

/** The texts that players sent on a channel. */
export function fromPlayers(messages: { from?: string | null; channel?: string; text?: string }[], channel: string) {
  return messages
    .filter((message) => message.channel === channel && message.from && message.text)
    .map(({ text }) => text);
}
