import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { expect, test } from 'vitest';
import { dataConverterFor } from '../../store/payloads.js';
import { scratchFolder } from '../support/sandbox.js';

const [first, second] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
const codec = (env: Record<string, string>) => dataConverterFor(env)!.payloadCodecs[0]!;
const plain = defaultPayloadConverter.toPayload('hunter2');

test('the first key encrypts, any listed key decrypts, and plain payloads pass', async () => {
  const sealed = await codec({ WINDLASS_PAYLOAD_KEYS: first }).encode([plain]);
  expect(Buffer.from(sealed[0]!.data!).includes('hunter2')).toBe(false);

  const file = join(scratchFolder({ keys: `${second}\n${first}\n` }), 'keys');
  const opened = await codec({ WINDLASS_PAYLOAD_KEYS_FILE: file }).decode([...sealed, plain]);
  expect(opened.map((payload) => defaultPayloadConverter.fromPayload(payload))).toEqual([
    'hunter2',
    'hunter2',
  ]);
  await expect(codec({ WINDLASS_PAYLOAD_KEYS: second }).decode(sealed)).rejects.toThrow(
    'WINDLASS_PAYLOAD_KEYS lacks',
  );
  const cut = { ...sealed[0], data: sealed[0]!.data!.subarray(1) };
  await expect(codec({ WINDLASS_PAYLOAD_KEYS: first }).decode([cut])).rejects.toThrow('is damaged');
});

test('no key means no encryption, but a bad key or an empty key file is an error', () => {
  expect(dataConverterFor({ WINDLASS_PAYLOAD_KEYS: '' })).toBeUndefined();
  expect(() => dataConverterFor({ WINDLASS_PAYLOAD_KEYS: `${first},short` })).toThrow(
    'key 2 is not 32 bytes',
  );
  const empty = join(scratchFolder({ keys: '' }), 'keys');
  expect(() => dataConverterFor({ WINDLASS_PAYLOAD_KEYS_FILE: empty })).toThrow('key 1 is not 32 bytes');
});
