export interface Challenge {
  /** In lower case, as are the names of its parameters. */
  scheme: string;
  parameters: Map<string, string>;
}

/** A word, alone if it is a scheme, and followed by a quoted or a bare value if it is a parameter. */
const PIECE = /([\w!#$%&'*+.^`|~-]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"?|([^\s,]*)))?/gs;

/** Reads a WWW-Authenticate header, in which commas part both the challenges and their parameters. */
export function parseChallenges(header: string): Challenge[] {
  const challenges: Challenge[] = [];
  for (const [, word = '', quoted, bare] of header.matchAll(PIECE)) {
    const value = quoted?.replace(/\\(.)/gs, '$1') ?? bare;
    if (value === undefined) challenges.push({ scheme: word.toLowerCase(), parameters: new Map() });
    else challenges.at(-1)?.parameters.set(word.toLowerCase(), value);
  }
  return challenges;
}
