import { readFile } from 'node:fs/promises';
import { invalidInput, messageOf } from '../../model/failure.js';
import { decodeText } from '../../source/text.js';

/** One message, which no other worker gets until its lease ends. Its methods are never called side by side. */
export interface Delivery {
  /** Finds the message in its source. */
  id: string;
  body: Uint8Array;
  /** When the service wrote it, in milliseconds since 1970. */
  sentAt: number;
  /** Ends the lease this long from now. It does not count as another delivery. */
  lease(ms: number): Promise<unknown>;
  acknowledge(): Promise<unknown>;
  /** Keeps the message and the reason where people can find them, and only then takes it out of the source. */
  setAside(reason: string): Promise<unknown>;
}

/** Delivers each message at least once, in any order. It connects when it must, and again after any failure. */
export interface MessageSource {
  /** Waits a while for some messages, and leases them. */
  receive(signal: AbortSignal): Promise<Delivery[]>;
  close(): Promise<unknown>;
}

export interface MessageSourceContext {
  /** Where the source's settings are in the worker's file. */
  place: string;
  /** The tenants' cluster. */
  cluster: string;
  leaseMs: number;
}

/** Bounds each request to a source, apart from the wait for messages. */
export const REQUEST_TIMEOUT_MS = 10_000;

/** With its reason, a dead letter must fit in a queue that takes 256 KiB. */
const LARGEST_DEAD_LETTER = 250 * 1024;

export function deadLetterBody(body: Uint8Array): Buffer {
  return Buffer.from(body.subarray(0, LARGEST_DEAD_LETTER));
}

/** Someone else has chosen the credential, so it may have any length. No error quotes it. */
export async function readCredential(place: string, path: string): Promise<string> {
  const text = await readFile(path)
    .then(decodeText)
    .catch((error: unknown) => {
      throw invalidInput({ place, cause: messageOf(error) });
    });
  if (!text.trim()) throw invalidInput({ place, cause: `${path} is empty` });
  return text.trim();
}
