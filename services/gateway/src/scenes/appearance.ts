import { acceptData, cleanText } from '@earshot/protocol';
import type { OpOf } from '../wire/dispatch.ts';
import type { Geometry } from './geometry.ts';

/** A `state` as JSON. Undefined and null are no state. */
export function encodeState(state: unknown, { settings }: Geometry): string | undefined {
  return state === undefined || state === null ? undefined : acceptData(state, settings.stateBytes, 'state');
}

/** An element of a `view` event's `emit`. */
export function encodeEmit(id: string, { event, data }: OpOf<'emit'>, { settings }: Geometry): string {
  const head = JSON.stringify({ id, event: cleanText(event) });
  return data === undefined ? head : `${head.slice(0, -1)},"data":${acceptData(data, settings.stateBytes)}}`;
}
