import { DIGIT, Disguises, LOOK_ALIKE, OTHER_KANA, SPELLING, type Substitute, SYMBOL } from './disguises.ts';
import {
  CAPITAL_I,
  CLAUSE_END,
  FoldedText,
  HANGUL,
  IN_WORD,
  KANA,
  LETTER,
  SEPARATOR,
  SPACED_CLAUSES,
  UNSPACED,
} from './folding.ts';
import { NO_NODE, Trie } from './trie.ts';

/** The trie's roots: one for entries that match at the start of a word, and one for entries that start with `*`. */
const AT_WORD = -2;
const ANYWHERE = -3;
/** A node holds the lists of the entries that end there. An entry that ends with `*` also sets them shifted by this. */
const OPEN_SHIFT = 4;

/** One `*` at an end is a wildcard. More are literal, as in `f***`. */
const WILDCARDS = /^(\*(?!\*))?(.*?)((?<!\*)\*)?$/s;
const UMLAUTS: Record<string, string> = { ä: 'ae', ö: 'oe', ü: 'ue' };

/** One more flag beside those of `disguises.ts`: the match is spelt out, with a separator after every letter. */
const SPELT_OUT = 32;
const MAX_SEPARATORS = 4;
/** The most trie steps from one place in the text, which keeps the time linear whatever the list holds. */
const MAX_STEPS = 512;
const SPACE = 0x20;
const EXCLAMATION_MARK = 0x21;
const DOTLESS_I = 0x131;
const LONG_VOWEL_MARK = 0x30fc;

export interface Entry {
  text: string;
  /** One of four bits, which says what list the entry is on. */
  list: number;
}

export interface Match {
  start: number;
  end: number;
  lists: number;
}

/** Finds entries in a text, through everyday disguises. The cost grows with the text, and barely with the entries. */
export class WordMatcher {
  readonly #text = new FoldedText();
  readonly #trie: Trie;
  readonly #disguises: Disguises;
  readonly #hasInnerEntries: boolean;
  #matches: Match[] | undefined;
  #start = 0;
  #stepsLeft = 0;

  constructor(entries: Entry[]) {
    const parsed = entries.flatMap(withUmlautsSpeltOut).map((entry) => this.#parse(entry));
    const alphabet = new Set<number>();
    this.#trie = new Trie(parsed.reduce((sum, { units }) => sum + units.length, 0));
    for (const { root, units, flags } of parsed) {
      const end = units.reduce((node, unit) => this.#trie.addChild(node, unit), root);
      if (end !== root) this.#trie.addFlags(end, flags);
      for (const unit of units) alphabet.add(unit);
    }
    this.#hasInnerEntries = parsed.some(({ root }) => root === ANYWHERE);
    this.#disguises = new Disguises(alphabet);
  }

  /** In order of their starts. They may overlap or repeat. */
  find(text: string): Match[] | undefined {
    const folded = this.#text;
    folded.read(text);
    this.#matches = undefined;
    for (let at = 0; at < folded.length; at++) {
      if (folded.breaksWord(at) && folded.unit(at) !== SPACE) this.#startAt(AT_WORD, at);
      if (this.#hasInnerEntries && folded.breaksCharacter(at)) this.#startAt(ANYWHERE, at);
    }
    return this.#matches;
  }

  #parse({ text, list }: Entry): { root: number; units: number[]; flags: number } {
    const [, openStart, word, openEnd] = WILDCARDS.exec(text)!;
    const folded = this.#text;
    folded.read(word!);
    const units: number[] = [];
    for (let at = 0; at < folded.length; at++) units.push(folded.unit(at));
    return { root: openStart ? ANYWHERE : AT_WORD, units, flags: openEnd ? list | (list << OPEN_SHIFT) : list };
  }

  #startAt(root: number, at: number): void {
    const folded = this.#text;
    this.#start = at;
    this.#stepsLeft = MAX_STEPS;
    this.#read(root, at, 0, 0);
    if (folded.has(at + 1, SEPARATOR) && folded.breaksWord(at) && !folded.has(at, UNSPACED | SEPARATOR)) {
      this.#read(root, at, SPELT_OUT, 0);
    }
  }

  /** Tries each reading of the unit at `at`. `exact` counts the letters so far that stood for themselves. */
  #read(node: number, at: number, used: number, exact: number): void {
    const folded = this.#text;
    if (at === folded.length || this.#stepsLeft-- <= 0) return;
    const unit = folded.unit(at);
    // Most readings end here, so the common case is kept free of calls.
    const child = this.#trie.child(node, unit);
    if (child !== NO_NODE) this.#step(child, at, used, folded.has(at, LETTER) ? exact + 1 : exact, 0);
    const substitutes = this.#disguises.substitutesFor(unit);
    if (substitutes.length > 0 || folded.has(at, CAPITAL_I)) this.#readAsOthers(node, at, used, exact, substitutes);
  }

  #readAsOthers(node: number, at: number, used: number, exact: number, substitutes: readonly Substitute[]): void {
    const folded = this.#text;
    const unit = folded.unit(at);
    if (folded.has(at, CAPITAL_I)) this.#step(this.#trie.child(node, DOTLESS_I), at, used, exact + 1, 0);
    for (const { unit: letter, kind } of substitutes) {
      if (node === AT_WORD && this.#joinsNeighbour(at, at - 1, kind)) continue;
      // At the end of a word, it is an exclamation mark.
      if (unit === EXCLAMATION_MARK && !(used & SPELT_OUT) && !folded.has(at + 1, IN_WORD)) continue;
      this.#step(this.#trie.child(node, letter), at, used | kind, kind === SPELLING ? exact + 1 : exact, kind);
    }
  }

  /** Goes on from `node`, which the unit at `at` has led to, in each way that the text allows. */
  #step(node: number, at: number, used: number, exact: number, kind: number): void {
    if (node === NO_NODE) return;
    const folded = this.#text;
    const next = at + 1;
    if (used & SPELT_OUT && folded.breaksCharacter(next)) {
      if (!folded.breaksWord(next)) return;
      this.#accept(node, next, used, exact, kind);
      this.#readAfterSeparators(node, next, used, exact);
      return;
    }
    if (this.#trie.flags(node) !== 0) this.#accept(node, next, used, exact, kind);
    this.#read(node, next, used, exact);
    if (folded.has(at, UNSPACED)) {
      if (folded.has(next, SEPARATOR)) this.#readAfterSeparators(node, next, used, exact);
    } else if (folded.unit(next) === folded.unit(at) && (kind !== 0 || folded.has(at, LETTER))) {
      // Two equal letters are ordinary spelling. Three or more may stand for fewer.
      if (folded.unit(at - 1) !== folded.unit(at) && folded.unit(at + 2) !== folded.unit(at)) return;
      const end = folded.endOfRun(at);
      // A run alone, such as `xxxx` or the laughter `kkkkk`, is not a stretched word.
      if (folded.endOfRun(this.#start) < end) this.#accept(node, end, used, exact, kind);
      this.#read(node, end, used, exact);
    }
  }

  #readAfterSeparators(node: number, from: number, used: number, exact: number): void {
    const folded = this.#text;
    let [at, endsClause] = [from, false];
    for (; folded.has(at, SEPARATOR) && at - from < MAX_SEPARATORS; at++) endsClause ||= folded.has(at, CLAUSE_END);
    if (at === from || folded.has(at, SEPARATOR)) return;
    if (used & SPELT_OUT) {
      const afterSpace = this.#trie.child(node, SPACE);
      if (afterSpace !== NO_NODE) this.#read(afterSpace, at, used, exact);
      this.#read(node, at, used, exact);
    } else if (folded.has(at, UNSPACED)) {
      // One clause may end, and the next begin, with the two halves of an entry. A single character does not count as a clause.
      const isBetweenClauses =
        (endsClause || folded.has(at, SPACED_CLAUSES)) &&
        folded.has(from - 2, UNSPACED) &&
        folded.has(at + 1, UNSPACED);
      if (!isBetweenClauses) this.#read(node, at, used, exact);
    }
  }

  #accept(node: number, end: number, used: number, exact: number, lastKind: number): void {
    const flags = this.#trie.flags(node);
    const folded = this.#text;
    if (flags === 0 || !folded.breaksCharacter(end)) return;
    const endsWord = folded.breaksWord(end) && !this.#joinsNeighbour(end - 1, end, lastKind);
    const lists = (endsWord ? flags : flags >> OPEN_SHIFT) & ((1 << OPEN_SHIFT) - 1);
    if (lists === 0 || (used !== 0 && !this.#isConvincing(end, used, exact))) return;
    this.#matches ??= [];
    this.#matches.push({ start: folded.offset(this.#start), end: folded.offset(end), lists });
  }

  /** Whether a substitute at the edge of a match is really part of a longer word, as in `a$$ume` or `ばかり`. */
  #joinsNeighbour(at: number, neighbour: number, kind: number): boolean {
    const folded = this.#text;
    if (kind === SYMBOL) return folded.has(neighbour, IN_WORD);
    return kind === OTHER_KANA && folded.has(neighbour, folded.flags(at) & KANA);
  }

  /** Tells a disguise from a number, a word of another alphabet, or a longer word that is spelt out. */
  #isConvincing(end: number, used: number, exact: number): boolean {
    const start = this.#start;
    if (used & (DIGIT | SYMBOL) && exact < (used & DIGIT ? 2 : 1)) return false;
    if (used & LOOK_ALIKE && exact === 0 && end - start < 4) return false;
    if (used & OTHER_KANA && end - start < 4 && this.#mixesKana(end)) return false;
    if (!(used & SPELT_OUT)) return true;
    const folded = this.#text;
    let letters = 0;
    for (let at = start; at < end; at++) letters += folded.has(at, SEPARATOR) ? 0 : folded.has(at, HANGUL) ? 2 : 1;
    return (
      letters > 3 ||
      (letters === 3 && !this.#continuesSpelling(start - 1, start + 1, -1) && !this.#continuesSpelling(end, end - 2, 1))
    );
  }

  /** A change of kana usually marks the start of another word, as in `でブロック`. */
  #mixesKana(end: number): boolean {
    const folded = this.#text;
    let seen = 0;
    for (let at = this.#start; at < end; at++) if (folded.unit(at) !== LONG_VOWEL_MARK) seen |= folded.flags(at);
    return (seen & KANA) === KANA;
  }

  /** Whether the same separator as at `inner` stands at `outer` too, with another lone letter beyond it. */
  #continuesSpelling(outer: number, inner: number, direction: number): boolean {
    const folded = this.#text;
    const isLone = folded.has(outer + direction, IN_WORD) && !folded.has(outer + 2 * direction, IN_WORD);
    return isLone && folded.unit(outer) === folded.unit(inner);
  }
}

/** German is written with ae, oe and ue where a keyboard has no umlauts. */
function withUmlautsSpeltOut(entry: Entry): Entry[] {
  const text = entry.text.replace(/[äöü]/gi, (umlaut) => UMLAUTS[umlaut.toLowerCase()]!);
  return text === entry.text ? [entry] : [entry, { ...entry, text }];
}
