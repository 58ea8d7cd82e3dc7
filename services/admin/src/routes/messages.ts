import { cellOf, cellsPerArea } from '@earshot/aoi';
import { quote, Refusal } from '@earshot/protocol';
import { type Message, PAGE_SIZE, messageRoutes as routes } from '@earshot/protocol/rest';
import { deleteMessage, deleteWhisper } from '@earshot/store/moderation/deletion';
import { messagesBefore } from '@earshot/store/moderation/log-search';
import { SystemVoice } from '@earshot/store/moderation/system-voice';
import type { RouteGroup } from '../api.ts';
import { existingChannel } from './channels.ts';

export const messages: RouteGroup = (api, { store, settings }) => {
  const voice = new SystemVoice(store, settings, { cellOf, cellsPerArea });

  api.route({
    ...routes.listMessages,
    async handler({ params: { id }, query: { before, limit = PAGE_SIZE } }) {
      const channel = await existingChannel(store, id);
      const items: Message[] = [];
      for await (const entry of messagesBefore(store, store.keys.channel(id), channel.settings, before)) {
        if (items.length === limit) return { items: items.reverse(), next: items[0]!.cursor! };
        items.push(entry.authorOnly ? { ...entry.message, shadow: true } : entry.message);
      }
      return { items: items.reverse(), next: null };
    },
  });
  api.route({ ...routes.postMessage, handler: ({ params, body }) => voice.post(params.id, body) });
  api.route({ ...routes.whisper, handler: ({ params, body }) => voice.whisper(params.id, body) });
  api.route({
    ...routes.deleteMessage,
    async handler({ params: { id, message } }) {
      if (!(await deleteMessage(store, id, message))) throw noSuchMessage(message);
    },
  });
  api.route({
    ...routes.deleteWhisper,
    async handler({ params: { id, message } }) {
      if (!(await deleteWhisper(store, id, message))) throw noSuchMessage(message);
    },
  });
};

function noSuchMessage(id: string): Refusal {
  return new Refusal('not_found', `there is no message ${quote(id)} there`);
}
