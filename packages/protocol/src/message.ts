export interface Speaker {
  id: string | null;
  /** `"from":…,"name":…`, encoded once for everything that this speaker says. */
  json: string;
}

export interface Speech {
  id: string;
  channel: string;
  speaker: Speaker;
  text: string;
  /** Already JSON, from `acceptData`. */
  data?: string | undefined;
  range?: string | undefined;
  to?: string | undefined;
}

export function speakerOf(id: string | null, name: string | null): Speaker {
  return { id, json: JSON.stringify({ from: id, name }).slice(1, -1) };
}

export const SYSTEM: Speaker = speakerOf(null, null);

/** The `message` event. This is the only time that a message is encoded; a log adds the cursor to these bytes. */
export function encodeMessage({ id, channel, speaker, text, data, range, to }: Speech): string {
  let json = `{"type":"message","id":"${id}","channel":"${channel}",${speaker.json},"text":${JSON.stringify(text)},"at":${Date.now()}`;
  if (data !== undefined) json += `,"data":${data}`;
  if (range !== undefined) json += `,"range":"${range}"`;
  if (to !== undefined) json += `,"to":${JSON.stringify(to)}`;
  return `${json}}`;
}
