import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { expect, test } from 'vitest';
import { openArtifacts } from '../../store/artifacts.js';
import { dataConverterFor } from '../../store/payloads.js';
import { openUploads } from '../../store/uploads.js';
import { scratchFolder } from '../support/sandbox.js';

// A home folder as version 1 wrote it. Its keys protect nothing else.
const sample = join(import.meta.dirname, 'fixtures/artifacts-v1');
const refs = JSON.parse(readFileSync(join(sample, 'references.json'), 'utf8'));

function copyOfSample(newer?: string) {
  const home = scratchFolder();
  cpSync(sample, home, { recursive: true });
  if (newer) {
    const text = readFileSync(join(home, newer), 'latin1');
    writeFileSync(join(home, newer), text.replace(/"version": ?1/, '"version":2'), 'latin1');
  }
  return { home, env: {} };
}

test('an artifact, an upload, a report and a key file of version 1 open', async () => {
  const options = copyOfSample();
  const [worker, caller] = [await openArtifacts(options), openUploads(options)];
  expect(await worker.get('sample', refs.artifact)).toEqual({ sample: 'artifact' });
  expect(String(await worker.openUpload(refs.upload))).toBe('sample upload');
  expect(await caller.readReport(refs.report)).toEqual({ sample: 'report' });
  expect(worker.fingerprint('sample')).toBe(refs.fingerprint);
});

test('an encrypted payload of version 1 opens', async () => {
  const { key, keyId, data } = refs.payload;
  const metadata = { encoding: Buffer.from('binary/encrypted'), 'encryption-key-id': Buffer.from(keyId) };
  const [codec] = dataConverterFor({ WINDLASS_PAYLOAD_KEYS: key })!.payloadCodecs;
  const [payload] = await codec!.decode([{ metadata, data: Buffer.from(data, 'base64') }]);
  expect(defaultPayloadConverter.fromPayload(payload!)).toBe('sample payload');
});

test('a newer artifact, key file or public key is refused by name', async () => {
  const newer = (name: string) => ({
    type: 'NewerFormat',
    message: expect.stringMatching(`${name}.* has format version 2`),
  });
  const worker = await openArtifacts(copyOfSample(`store/artifacts/${refs.artifact.id}`));
  await expect(worker.get('sample', refs.artifact)).rejects.toMatchObject(newer('the artifact'));
  await expect(openArtifacts(copyOfSample('keys.json'))).rejects.toMatchObject(newer('the key file'));
  const caller = openUploads(copyOfSample('store/public-key.json'));
  await expect(caller.upload(Buffer.from('x'))).rejects.toMatchObject(newer('public-key.json'));
});
