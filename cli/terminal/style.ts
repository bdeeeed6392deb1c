/**
 * Styles are written with a mark that stands for the escape character, and that no input can know. Output can
 * therefore disarm every control character in a text, whoever wrote it, and still keep our own colours.
 */
const MARK = `<${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}>`;
const STYLE = new RegExp(`${MARK}(\\[\\d+m)`, 'g');

/** Control characters other than tab and newline, and the marks that reorder or break lines. */
export const ACTIVE_CHARACTERS = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export type Style = (text: string) => string;

const style =
  (on: number, off: number): Style =>
  (text) =>
    `${MARK}[${on}m${text}${MARK}[${off}m`;

export const bold = style(1, 22);
export const dim = style(2, 22);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const cyan = style(36, 39);

export function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The text as it may be written to a terminal: control characters are spelled out, and styles act or go. */
export function displayable(text: string, colored: boolean): string {
  const inert = text.replaceAll('\r\n', '\n').replace(ACTIVE_CHARACTERS, escapeCharacter);
  return inert.replace(STYLE, colored ? '\x1b$1' : '');
}
