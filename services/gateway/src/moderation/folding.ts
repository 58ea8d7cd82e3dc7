import { withRoom } from '@earshot/aoi/with-room';
import { foldCharacter, INVISIBLE } from '@earshot/protocol/folding';

/** Invisible characters as wide as a space. Matching skips them inside a word, but they can also end one. */
const FILLER = /[\u115f\u2800\u3164\uffa0]/;
/**
 * Code points that attach to the previous character: marks, later parts of a Hangul syllable, and half-width voicing.
 */
const ATTACHES = new RegExp(`[\\p{M}\\u1160-\\u11ff\\uff9e\\uff9f]|${INVISIBLE.source}`, 'u');
const UNSPACED_SCRIPT =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Bopo}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]/u;
const MAX_CACHED = 10_000;

/** The unit is a letter or a digit of a script that has spaces between words. */
export const IN_WORD: number = 1 << 16;
/** The unit comes from the same character as the one before it. */
const CONTINUES = 1 << 17;
/** The unit's character ends in a filler. */
const ENDS_WORD = 1 << 18;
export const LETTER: number = 1 << 19;
/** The unit is of a script without spaces between words. */
export const UNSPACED: number = 1 << 20;
/** The unit may be put between the letters of a word to disguise it. */
export const SEPARATOR: number = 1 << 21;
export const CLAUSE_END: number = 1 << 22;
/** The unit was I, which is also the capital of the Turkish ı. */
export const CAPITAL_I: number = 1 << 23;
export const HANGUL: number = 1 << 24;
const HIRAGANA = 1 << 25;
const KATAKANA = 1 << 26;
/** The unit's script puts a space between clauses. */
export const SPACED_CLAUSES: number = 1 << 27;
export const KANA: number = HIRAGANA | KATAKANA;

const FLAG_PATTERNS: [flag: number, pattern: RegExp][] = [
  [LETTER, /^\p{L}/u],
  [SEPARATOR, /^[^\p{L}\p{N}\p{M}$@€']/u],
  [CLAUSE_END, /^[,!?;:。、「」『』“”"()]/],
  [SPACED_CLAUSES, /^[\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]/u],
  [HANGUL, /^\p{sc=Hang}/u],
  [HIRAGANA, /^\p{sc=Hira}/u],
  [KATAKANA, /^\p{scx=Kana}(?<=\p{L})/u],
];

const UNIT = 0xffff;
const SPACE = 0x20;

/** Values in `#simple` for a character that does not fold to one unit. */
const ATTACHING = -1;
const COMPLEX = -2;

/**
 * Text normalised for matching: no case, width, decorative marks or invisible characters, and one space for each run of
 * spaces. Every message passes through it, so it uses a lookup table and reuses its arrays.
 */
export class FoldedText {
  length = 0;
  /** UTF-16 units, with the flags above. */
  #units = new Int32Array(1024);
  /** Where each unit's character starts in the text. One more entry holds the text's length. */
  #offsets = new Int32Array(1024);
  /** The folded form of each UTF-16 unit; 0 until the unit is first seen. */
  readonly #simple = new Int32Array(0x10000);
  readonly #cache = new Map<string, number[]>();
  /** Where each unit's run of equal units ends. Few texts need it, so it is filled on demand. */
  #runEnds: Int32Array | undefined;

  read(text: string): void {
    this.length = 0;
    this.#runEnds = undefined;
    for (let at = 0; at < text.length; ) {
      const simple = this.#lookUp(text.charCodeAt(at));
      let end = at + 1;
      if (simple > 0 && (end === text.length || this.#lookUp(text.charCodeAt(end)) > 0)) {
        this.#push(simple, at);
      } else {
        end = this.#endOfCharacter(text, at);
        for (const unit of this.#fold(text.slice(at, end))) this.#push(unit, at);
      }
      at = end;
    }
    this.#units[this.length] = 0;
    this.#offsets[this.length] = text.length;
  }

  unit(at: number): number {
    return this.flags(at) & UNIT;
  }

  /** Any place outside the text has no flags. */
  flags(at: number): number {
    return at >= 0 && at < this.length ? this.#units[at]! : 0;
  }

  has(at: number, anyOf: number): boolean {
    return (this.flags(at) & anyOf) !== 0;
  }

  /** Where the run of equal units at this place ends. */
  endOfRun(at: number): number {
    if (!this.#runEnds) {
      const ends = new Int32Array(this.length);
      for (let i = this.length - 1; i >= 0; i--) ends[i] = (this.unit(i) === this.unit(i + 1) && ends[i + 1]) || i + 1;
      this.#runEnds = ends;
    }
    return this.#runEnds[at]!;
  }

  offset(at: number): number {
    return this.#offsets[at]!;
  }

  /** Whether a character starts, or the text ends, at this unit. */
  breaksCharacter(at: number): boolean {
    return (this.#units[at]! & CONTINUES) === 0;
  }

  /** Whether a word may start or end just before this unit. */
  breaksWord(at: number): boolean {
    const before = at === 0 ? 0 : this.#units[at - 1]!;
    return this.breaksCharacter(at) && ((before & this.#units[at]! & IN_WORD) === 0 || (before & ENDS_WORD) !== 0);
  }

  #push(unit: number, offset: number): void {
    const { length } = this;
    if ((unit & UNIT) === SPACE && length > 0 && this.unit(length - 1) === SPACE) return;
    if (length + 1 === this.#units.length) {
      this.#units = withRoom(this.#units, length + 2);
      this.#offsets = withRoom(this.#offsets, length + 2);
    }
    this.#units[length] = unit;
    this.#offsets[length] = offset;
    this.length++;
  }

  #lookUp(code: number): number {
    return this.#simple[code] || this.#classify(code);
  }

  #classify(code: number): number {
    const character = String.fromCharCode(code);
    const units = character.isWellFormed() ? fold(character) : [];
    this.#simple[code] = ATTACHES.test(character) ? ATTACHING : (units.length === 1 && units[0]) || COMPLEX;
    return this.#simple[code];
  }

  #endOfCharacter(text: string, start: number): number {
    let end = start;
    while (end < text.length) {
      const point = text.codePointAt(end)!;
      const attaches = point > UNIT ? ATTACHES.test(String.fromCodePoint(point)) : this.#lookUp(point) === ATTACHING;
      if (end > start && !attaches) break;
      end += point > UNIT ? 2 : 1;
    }
    return end;
  }

  #fold(character: string): number[] {
    let units = this.#cache.get(character);
    if (!units) {
      units = fold(character);
      if (this.#cache.size === MAX_CACHED) this.#cache.clear();
      if (character.length <= 4) this.#cache.set(character, units);
    }
    return units;
  }
}

/** How many characters a reader sees. */
export function visibleLength(text: string): number {
  return [
    ...text
      .replace(INVISIBLE, '')
      .normalize()
      .replace(/\p{sc=Inherited}/gu, ''),
  ].length;
}

/** `character` is one code point with what attaches to it. */
function fold(character: string): number[] {
  const visible = character.replace(INVISIBLE, '');
  const folded = foldCharacter(character);
  // ⓓ stands for a letter, but ™ and ² stand beside a word without lengthening it.
  const wordlike = /^[\p{L}\p{Nd}]/u.test(visible) || /^\p{L}$/u.test(folded);
  const isUnspaced = UNSPACED_SCRIPT.test(folded);
  let flags = wordlike ? (isUnspaced ? UNSPACED : IN_WORD) : 0;
  if (FILLER.test(character)) flags |= ENDS_WORD;
  if (visible.normalize('NFKC') === 'I') flags |= CAPITAL_I;
  for (const [flag, pattern] of FLAG_PATTERNS) if (pattern.test(folded)) flags |= flag;
  return Array.from({ length: folded.length }, (_, at) => folded.charCodeAt(at) | flags | (at > 0 ? CONTINUES : 0));
}
