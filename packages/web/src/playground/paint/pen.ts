import type { Ground } from '../../point.ts';

export type Pen = CanvasRenderingContext2D;

export const INK = '#0b1118';
export const SANS = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", sans-serif';
export const MONO = 'ui-monospace, Menlo, Consolas, "Liberation Mono", monospace';

export function circle(pen: Pen, { x, y }: Ground, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, Math.max(0, radius), 0, 2 * Math.PI);
}

export function disc(pen: Pen, center: Ground, radius: number, color: string | CanvasGradient): void {
  circle(pen, center, radius);
  fill(pen, color);
}

/** A rounded box about its centre. */
export function box(pen: Pen, { x, y }: Ground, width: number, height: number, corner: number): void {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, corner);
}

export function fill(pen: Pen, color: string | CanvasGradient): void {
  pen.fillStyle = color;
  pen.fill();
}

export function stroke(pen: Pen, color: string, width: number, dashes: number[] = []): void {
  pen.strokeStyle = color;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

export function shifted({ x, y }: Ground, dx: number, dy: number): Ground {
  return { x: x + dx, y: y + dy };
}

/** One line of centred text on a dark pill. */
export function label(pen: Pen, text: string, center: Ground, color: string): void {
  pen.font = `600 11px ${SANS}`;
  box(pen, center, pen.measureText(text).width + 14, 18, 9);
  fill(pen, `${INK}d9`);
  pen.fillStyle = color;
  pen.fillText(text, center.x, center.y + 0.5);
}
