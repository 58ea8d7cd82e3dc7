import type { KeyRole } from '@earshot/protocol/roles';
import type { FunctionComponent } from 'preact';
import { Announcements } from './pages/announcements.tsx';
import { Audit } from './pages/audit.tsx';
import { Channels } from './pages/channels.tsx';
import { Explain } from './pages/explain.tsx';
import { WordFilter } from './pages/filter.tsx';
import { Gateways } from './pages/gateways.tsx';
import { Jobs } from './pages/jobs.tsx';
import { Messages } from './pages/messages.tsx';
import { Players } from './pages/players.tsx';
import { Reports } from './pages/reports.tsx';
import { SceneSettings } from './pages/scene-settings.tsx';
import { Scenes } from './pages/scenes.tsx';
import { Webhooks } from './pages/webhooks.tsx';
import type { Query } from './route.ts';

interface Section {
  page: string;
  title: string;
  about: string;
  /** An SVG path in a box of 20 × 20. */
  icon: string;
  View: FunctionComponent<{ query: Query }>;
  /** The menu hides the page from keys below this role. */
  needs?: KeyRole;
}

export const SECTIONS: Section[] = [
  {
    page: 'scenes',
    title: 'Scenes',
    about: 'Where players stand now, cell by cell.',
    icon: 'M3 3h14v14H3zM3 8h14M3 12.5h14M8 3v14M12.5 3v14',
    View: Scenes,
  },
  {
    page: 'scene-settings',
    title: 'Scene settings',
    about: 'Ranges, views and interiors. A change applies while players are in the scene.',
    icon: 'M3 17V8l7-5 7 5v9zM8 17v-5h4v5',
    View: SceneSettings,
  },
  {
    page: 'gateways',
    title: 'Gateways',
    about: 'Load over the last five seconds.',
    icon: 'M2 10h4l2.5-6 3 12 2.5-6h4',
    View: Gateways,
  },
  {
    page: 'channels',
    title: 'Channels',
    about: 'History and members.',
    icon: 'M8 3 6 17M14 3l-2 14M4 7.5h13M3 12.5h13',
    View: Channels,
  },
  {
    page: 'players',
    title: 'Players',
    about: 'Find someone, to mute, kick or ban.',
    icon: 'M10 3a3.2 3.2 0 1 0 .01 0M4 17a6 5 0 0 1 12 0',
    View: Players,
  },
  {
    page: 'messages',
    title: 'Messages',
    about: 'What a player wrote and was whispered. Each look is audited.',
    icon: 'M3 4h14v9.5H9L5.5 17v-3.5H3z',
    View: Messages,
    needs: 'moderator',
  },
  {
    page: 'reports',
    title: 'Reports',
    about: 'What was reported about each player, in the server’s own copy.',
    icon: 'M5 18V3h11l-2.5 4 2.5 4H5',
    View: Reports,
    needs: 'moderator',
  },
  {
    page: 'filter',
    title: 'Word filter',
    about: 'Applies to everything that players say.',
    icon: 'M3 4h14l-5.5 6.5V17l-3-2v-4.5z',
    View: WordFilter,
  },
  {
    page: 'announcements',
    title: 'Announcements',
    about: 'System messages: now, later or on a schedule.',
    icon: 'M3 8v4h4l7 4V4L7 8zM17 8v4',
    View: Announcements,
  },
  {
    page: 'webhooks',
    title: 'Webhooks',
    about: 'Signed events for your backend.',
    icon: 'M11 2 4 11.5h5.5L9 18l7-9.5h-5.5z',
    View: Webhooks,
  },
  {
    page: 'explain',
    title: 'Why not heard?',
    about: 'Would B hear A right now, and which rule decides?',
    icon: 'M10 2.5a7.5 7.5 0 1 0 .01 0M7.8 8a2.2 2.2 0 1 1 2.2 2.2v1.3M10 14v.1',
    View: Explain,
  },
  {
    page: 'jobs',
    title: 'Exports, erasures',
    about: 'Copies of a player’s or a channel’s data, and the erasure of a player.',
    icon: 'M10 3v10M6 9.5l4 4 4-4M4 17h12',
    View: Jobs,
  },
  {
    page: 'audit',
    title: 'Audit log',
    about: 'Every change, and every read of private text.',
    icon: 'M10 2.5a7.5 7.5 0 1 0 .01 0M10 6v4l3 2',
    View: Audit,
  },
];
