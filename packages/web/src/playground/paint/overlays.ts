// What Earshot itself works with: cells, hearing ranges and the view.
import { cellOf } from '@earshot/aoi';
import { VIEW_COLOR } from '../hearing.ts';
import type { Session } from '../session.ts';
import type { Camera } from './camera.ts';
import { circle, fill, label, MONO, type Pen, shifted, stroke } from './pen.ts';

const SMALLEST_CELL_PIXELS = 8;
const SMALLEST_LABELLED_PIXELS = 56;

/** Darkens what lies beyond the view. */
export function drawFog(pen: Pen, camera: Camera, { scene, walker }: Session): void {
  if (scene.view === 0) return;
  const me = camera.toScreen(walker.at);
  for (const radius of [scene.view, scene.view * (1 + scene.viewMargin)]) {
    circle(pen, me, radius * camera.scale);
    pen.rect(0, 0, camera.width, camera.height);
    pen.fillStyle = '#080f1a3d';
    pen.fill('evenodd');
  }
}

export function drawCells(pen: Pen, camera: Camera, { scene: { cellSize }, walker }: Session): void {
  const side = cellSize * camera.scale;
  if (side < SMALLEST_CELL_PIXELS) return;
  // Cell n spans (n - 1, n] × cellSize.
  const cornerOf = (cx: number, cy: number) => camera.toScreen({ x: (cx - 1) * cellSize, y: (cy - 1) * cellSize });
  const topLeft = camera.toWorld({ x: 0, y: 0 });
  const [firstX, firstY] = [cellOf(topLeft.x, cellSize), cellOf(topLeft.y, cellSize)];
  const [myX, myY] = [cellOf(walker.at.x, cellSize), cellOf(walker.at.y, cellSize)];
  const start = cornerOf(firstX, firstY);

  pen.fillStyle = '#ffffff21';
  for (let x = start.x; x < camera.width; x += side) pen.fillRect(x - 0.5, 0, 1, camera.height);
  for (let y = start.y; y < camera.height; y += side) pen.fillRect(0, y - 0.5, camera.width, 1);
  const mine = cornerOf(myX, myY);
  pen.beginPath();
  pen.rect(mine.x, mine.y, side, side);
  fill(pen, '#ffffff0d');
  stroke(pen, '#ffffff73', 1);

  if (side < SMALLEST_LABELLED_PIXELS) return;
  pen.font = `11px ${MONO}`;
  pen.textAlign = 'left';
  for (let cx = firstX; cornerOf(cx, 0).x < camera.width; cx++) {
    for (let cy = firstY; cornerOf(0, cy).y < camera.height; cy++) {
      const { x, y } = cornerOf(cx, cy);
      pen.fillStyle = cx === myX && cy === myY ? '#ffffff' : '#ffffff80';
      pen.fillText(`${cx}:${cy}`, x + 6, y + 12);
    }
  }
  pen.textAlign = 'center';
}

export function drawRings(pen: Pen, camera: Camera, { scene, walker, ranges, range: chosen }: Session): void {
  const me = camera.toScreen(walker.at);
  const ring = (name: string, metres: number, color: string, isChosen: boolean, dashes: number[]): void => {
    const radius = metres * camera.scale;
    circle(pen, me, radius);
    if (isChosen) fill(pen, `${color}1c`);
    stroke(pen, isChosen ? color : `${color}a6`, isChosen ? 2 : 1.25, dashes);
    if (radius > 60) label(pen, `${name} ${metres} m`, shifted(me, radius * 0.93, radius * 0.37), color);
  };
  if (scene.view > 0) ring('view', scene.view, VIEW_COLOR, false, []);
  for (const range of ranges)
    ring(range.name, range.radius, range.color, range === chosen, range === chosen ? [] : [5, 6]);

  if (!walker.goal) return;
  circle(pen, camera.toScreen(walker.goal), 6);
  stroke(pen, '#ffffffcc', 2);
}
