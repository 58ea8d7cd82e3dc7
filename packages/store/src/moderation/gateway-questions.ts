import type { Whereabouts } from '@earshot/protocol/rest';
import type { Store } from '../store.ts';

/** What the admin asks gateways, because only they know it. */
export interface GatewayQuestions {
  /** Null unless the player is on this gateway and in a scene. */
  whereabouts(player: string): Whereabouts | null;
  /** Takes a local message back from those who heard it. Returns whether anyone here had. */
  retract(id: string): boolean;
}

type Name = keyof GatewayQuestions;
type Input<Question extends Name> = Parameters<GatewayQuestions[Question]>[0];
type Output<Question extends Name> = Awaited<ReturnType<GatewayQuestions[Question]>>;

export function answerQuestions(store: Store, answers: GatewayQuestions): void {
  for (const [name, answer] of Object.entries(answers)) store.calls.serve(`admin.${name}`, answer);
}

/** Undefined if the gateway does not answer, as in the seconds between its death and the end of its lease. */
export function askGateway<Question extends Name>(
  store: Store,
  gateway: string,
  question: Question,
  input: Input<Question>,
): Promise<Output<Question> | undefined> {
  return store.calls.ask<Output<Question>>(gateway, `admin.${question}`, input).catch(() => undefined);
}

export async function askEveryGateway<Question extends Name>(
  store: Store,
  question: Question,
  input: Input<Question>,
): Promise<{ gateway: string; answer: Output<Question> | undefined }[]> {
  const gateways = [...(await store.leases.live())].sort();
  return Promise.all(
    gateways.map(async (gateway) => ({ gateway, answer: await askGateway(store, gateway, question, input) })),
  );
}
