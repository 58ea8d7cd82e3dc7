// Parsers for the values of flags. Commander prints their errors after the flag's name.
import { InvalidArgumentError } from 'commander';

type NumberParser = (text: string) => number;

/** Accepts 86400 and 86,400, but not the ambiguous 1,5. */
export function parseNumber(text: string): number {
  const plain = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text) ? text.replaceAll(',', '') : text;
  if (!/^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain)) {
    throw new InvalidArgumentError('Give a number with no unit or sign, such as 500 or 0.5.');
  }
  return Number(plain);
}

export const parsePositive: NumberParser = requiring(parseNumber, (value) => value > 0, 'a number above 0');

export function between(least: number, most: number): NumberParser {
  return requiring(parseNumber, (value) => value >= least && value <= most, `a number from ${least} to ${most}`);
}

export function whole(parse: NumberParser): NumberParser {
  return requiring(parse, Number.isInteger, 'a whole number');
}

/** For a flag that may be repeated, and whose items are separated by commas or spaces. */
export function addToList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

function requiring(parse: NumberParser, isValid: (value: number) => boolean, expected: string): NumberParser {
  return (text) => {
    const value = parse(text);
    if (!isValid(value)) throw new InvalidArgumentError(`Give ${expected}.`);
    return value;
  };
}
