import Type from 'typebox';
import { strict } from '../rest/route.ts';

/** The id of a webhook, an announcement or a job. It is safe in a key, and later ones sort after earlier ones. */
export const MadeId = Type.String({ pattern: '^[a-z]+_[0-9a-z]{20}$', title: 'an id that the admin gave out' });
export const byId = strict({ id: MadeId });
export const afterId = Type.Optional(Type.With(MadeId, { description: 'The `next` of the page before.' }));
