import type { Ground } from '../../point.ts';
import { colorOf, type Figure, isBot } from '../crowd.ts';
import type { Session } from '../session.ts';
import { drawBubbles } from './bubbles.ts';
import type { Camera } from './camera.ts';
import { box, circle, disc, fill, INK, label, type Pen, shifted, stroke } from './pen.ts';

const SIZE = 10;
const LONGEST_NAME = 18;

export function drawFigures(pen: Pen, camera: Camera, session: Session): void {
  const { crowd, walker, admission } = session;
  const me: Figure = { ...admission, at: walker.at, drawnAt: walker.at, opacity: 1, isInView: true };
  const heads = new Map<string, Ground>();
  for (const figure of [...[...crowd.figures.values()].sort((a, b) => a.drawnAt.y - b.drawnAt.y), me]) {
    const center = camera.toScreen(figure.drawnAt);
    const isHeard = session.verdictOn(figure.at) === 'in earshot';
    heads.set(figure.id, shifted(center, 0, -SIZE - 4));
    pen.globalAlpha = Math.max(0, figure.opacity);
    drawBody(pen, center, figure.id, figure === me ? '#ffffff' : isHeard ? session.range.color : undefined);
    label(pen, captionOf(figure, me), shifted(center, 0, SIZE + 15), isHeard ? '#ffffff' : '#aab7c7');
  }
  pen.globalAlpha = 1;
  drawBubbles(pen, camera, session, heads);
}

/** People are round, and bots are square with a visor. Those in earshot have a halo. */
function drawBody(pen: Pen, center: Ground, id: string, halo: string | undefined): void {
  const outline = (grow: number): void =>
    isBot(id)
      ? box(pen, center, 2 * (SIZE + grow) - 1, 2 * (SIZE + grow) - 2, 5 + grow)
      : circle(pen, center, SIZE + grow);
  disc(pen, shifted(center, 2, 3), SIZE + 1, '#00000040');
  if (halo) {
    outline(3.5);
    stroke(pen, halo, 2);
  }
  outline(0);
  fill(pen, colorOf(id));
  stroke(pen, INK, 1.5);
  if (isBot(id)) {
    box(pen, shifted(center, 0, -1), 13, 7, 3.5);
    fill(pen, INK);
  }
  for (const side of [-3.2, 3.2]) disc(pen, shifted(center, side, -1), 1.6, isBot(id) ? '#ffffff' : INK);
}

function captionOf(figure: Figure, me: Figure): string {
  if (figure === me) return 'You';
  const letters = [...figure.name];
  const name = letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join('')}…` : figure.name;
  const rise = Math.round(figure.at.z - me.at.z);
  return `${name}${isBot(figure.id) ? ' · bot' : ''}${rise === 0 ? '' : ` ${rise > 0 ? '↑' : '↓'}${Math.abs(rise)} m`}`;
}
