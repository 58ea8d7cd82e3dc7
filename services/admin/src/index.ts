export { type Admin, type AdminOptions, startAdmin } from './admin.ts';
