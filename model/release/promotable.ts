import type { ImageRules } from '../images/own-images.js';
import type { Fields } from '../kubernetes/object.js';

/** What a revision keeps of its source, so that it can be rendered for another environment. Paths start at windlass.yaml. */
export interface Promotable {
  /** Of all the rest. */
  hash: string;
  /** What the project says for all environments. A release of a stack has several such sections. */
  sections: Fields[];
  /** In base64: the files that those name, and those that its environment names. */
  shared: Record<string, string>;
  own: Record<string, string>;
  /** The folders that its environment takes whole. */
  folders: string[];
  images: ImageRules;
}
