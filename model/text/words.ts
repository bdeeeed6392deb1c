import { distance } from 'fastest-levenshtein';

/** `1 object`, `3 objects`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** `a, b, c and 4 more`. `total` is for where `names` is only the start of the list. */
export function listed(names: readonly string[], most = 8, total = names.length): string {
  const shown = names.slice(0, most).join(', ');
  return total > most ? `${shown} and ${total - most} more` : shown;
}

/** The candidate that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = Math.max(2, Math.ceil(word.length / 3));
  for (const candidate of candidates) {
    const apart = distance(word.toLowerCase(), candidate.toLowerCase());
    if (apart <= limit && apart < word.length) [best, limit] = [candidate, apart - 1];
  }
  return best;
}

/** A fix that names the likely slip, or else `otherwise`. */
export function didYouMean(word: string, candidates: Iterable<string>, otherwise: string): string {
  const guess = nearest(word, candidates);
  return guess ? `did you mean "${guess}"?` : otherwise;
}
