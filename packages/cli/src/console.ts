import type { FastifyPluginAsync } from 'fastify';
import { servePage } from './web-page.ts';

/** The admin console's files. They hold no secret and need no key: the page asks its user for one. */
export const consoleRoutes: FastifyPluginAsync = (app) => servePage(app, 'console');
