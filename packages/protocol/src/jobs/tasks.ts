import Type, { type Static } from 'typebox';
import { Channel, Id } from '../fields.ts';
import { NO_CONTENT, Page, paging, route, routeGroup, strict, Time } from '../rest/route.ts';
import { afterId, byId, MadeId } from './ids.ts';

const Format = Type.Enum(['jsonl', 'csv'], { description: '`jsonl` unless given.' });
const requestFields = {
  channel: Type.Optional(Channel),
  player: Type.Optional(Id),
  format: Type.Optional(Format),
  keepSanctions: Type.Optional(
    Type.Boolean({
      description: 'Bans, mutes and revocations in force stay, without their reasons. True unless given.',
    }),
  ),
};

export type ExportTask = { kind: 'export'; format: Static<typeof Format> } & (
  | { channel: string; player?: never }
  | { player: string; channel?: never }
);
export type ErasureTask = { kind: 'erasure'; player: string; keepSanctions: boolean };
export type Task = ExportTask | ErasureTask | { kind: 'cleanup' };

export const JobStatus = Type.Object({
  id: MadeId,
  kind: Type.Enum(['export', 'erasure', 'cleanup']),
  ...requestFields,
  state: Type.Enum(['waiting', 'running', 'done', 'failed']),
  progress: Type.Integer({ minimum: 0, maximum: 100 }),
  createdAt: Time,
  finishedAt: Type.Optional(Time),
  result: Type.Optional(
    Type.Record(Type.String(), Type.Number(), {
      description: 'Counts of what it handled. An export also has `expiresAt`.',
    }),
  ),
  error: Type.Optional(Type.String({ description: 'Why the last attempt failed.' })),
});
export type JobStatus = Static<typeof JobStatus>;

const accepted = { 202: JobStatus };

export const taskRoutes = routeGroup('Jobs', {
  createExport: route('POST', '/v1/exports', {
    summary: 'Starts an export of a channel’s messages, or of all that is stored about a player.',
    needs: 'full',
    body: strict({ channel: requestFields.channel, player: requestFields.player, format: requestFields.format }),
    response: accepted,
  }),
  downloadExport: route('GET', '/v1/exports/:id', {
    summary: 'Downloads a finished export, for 24 hours. `id` is its job’s.',
    needs: 'full',
    params: byId,
    response: {
      200: Type.Unsafe<string>({
        description: 'The file.',
        content: { 'application/x-ndjson': { schema: Type.String() }, 'text/csv': { schema: Type.String() } },
      }),
    },
  }),
  deleteExport: route('DELETE', '/v1/exports/:id', {
    summary: 'Deletes an export’s file.',
    needs: 'full',
    params: byId,
    response: NO_CONTENT,
  }),
  createErasure: route('POST', '/v1/erasures', {
    summary: 'Starts the erasure of a player’s messages, record and memberships. It cannot be undone.',
    needs: 'full',
    body: strict({ player: Id, keepSanctions: requestFields.keepSanctions }),
    response: accepted,
  }),
  createCleanup: route('POST', '/v1/cleanups', {
    summary: 'Starts retention and clean-up now, which otherwise run each hour.',
    needs: 'full',
    response: accepted,
  }),
  listJobs: route('GET', '/v1/jobs', {
    summary: 'Lists exports, erasures and clean-ups, newest first.',
    needs: 'read-only',
    querystring: strict({ ...paging, after: afterId }),
    response: { 200: Page(JobStatus) },
  }),
  getJob: route('GET', '/v1/jobs/:id', {
    summary: 'Shows a job’s progress or result.',
    needs: 'read-only',
    params: byId,
    response: { 200: JobStatus },
  }),
});
