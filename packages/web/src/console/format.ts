const COUNT = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

export function count(value: number): string {
  return COUNT.format(value);
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function bytes(value: number): string {
  return value < 1e6 ? `${compact(value / 1e3)} kB` : `${count(Math.round(value / 1e5) / 10)} MB`;
}

export function fullTime(at: number): string {
  return TIME.format(at);
}

export function relativeTime(at: number): string {
  const seconds = (at - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size * 0.99) ?? ['second', 1];
  return RELATIVE.format(Math.round(seconds / size), unit);
}
