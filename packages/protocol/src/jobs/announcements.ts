import Type, { type Static } from 'typebox';
import { Channel } from '../fields.ts';
import { NO_CONTENT, Page, paging, route, routeGroup, strict, Time } from '../rest/route.ts';
import { afterId, byId, MadeId } from './ids.ts';

const fields = {
  channel: Channel,
  text: Type.String(),
  data: Type.Optional(Type.Unknown()),
  at: Type.Optional(Type.String({ maxLength: 64, description: 'An ISO time with `Z` or an offset.' })),
  cron: Type.Optional(Type.String({ maxLength: 256, description: 'Five fields, or six with seconds first.' })),
  timeZone: Type.Optional(Type.String({ maxLength: 64, description: 'For `cron`: an IANA name; UTC unless given.' })),
};

export const Announcement = Type.Object({ id: MadeId, ...fields, nextAt: Time, createdAt: Time });
export type Announcement = Static<typeof Announcement>;

export const announcementRoutes = routeGroup('Announcements', {
  createAnnouncement: route('POST', '/v1/announcements', {
    summary: 'Schedules a system message, once (`at`) or repeatedly (`cron`).',
    needs: 'full',
    body: strict(fields),
    response: { 201: Announcement },
  }),
  listAnnouncements: route('GET', '/v1/announcements', {
    summary: 'Lists the announcements that are still to be made, oldest first.',
    needs: 'read-only',
    querystring: strict({ ...paging, after: afterId }),
    response: { 200: Page(Announcement) },
  }),
  deleteAnnouncement: route('DELETE', '/v1/announcements/:id', {
    summary: 'Cancels an announcement.',
    needs: 'full',
    params: byId,
    response: NO_CONTENT,
  }),
});
