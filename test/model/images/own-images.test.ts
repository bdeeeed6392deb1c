import { expect, test } from 'vitest';
import { imageHolders } from '../../../model/images/image-fields.js';
import { imageResolver, ownImages } from '../../../model/images/own-images.js';

const digest = (digit: string) => `sha256:${digit.repeat(64)}`;
const own = ownImages.parse({
  api: 'example.com/api',
  web: { repository: 'example.com/web', tag: 'own' },
  job: { repository: 'example.com/job', tag: 'own', digest: digest('1') },
  hub: 'docker.io/library/hub',
});

test.each([
  [
    'a pinned reference stays',
    `example.com/api@${digest('9')}`,
    { api: digest('2') },
    `example.com/api@${digest('9')}`,
  ],
  ['a digest beats its own tag', 'example.com/web:x', { web: digest('2') }, `example.com/web@${digest('2')}`],
  ['a declared digest counts', 'example.com/job', {}, `example.com/job@${digest('1')}`],
  [
    "the request's digest beats the declared one",
    'example.com/job',
    { 'example.com/job': digest('2') },
    `example.com/job@${digest('2')}`,
  ],
  ["its own tag beats the environment's", 'example.com/web:x', {}, 'example.com/web:own'],
  [
    "another image's digest does not reach it",
    'example.com/api:x',
    { web: digest('2') },
    'example.com/api:env',
  ],
  ['a short name is the same image', 'hub', {}, 'hub:env'],
  ['a foreign image is left alone', 'example.com/api-gateway:1', {}, 'example.com/api-gateway:1'],
])('%s', (_, reference, digests, expected) => {
  expect(imageResolver({ own, tag: 'env', digests })(reference)).toBe(expected);
});

test('with no tag anywhere, the written one stays', () => {
  expect(imageResolver({ own, digests: {} })('example.com/api:x')).toBe('example.com/api:x');
});

test('images are found in custom resources, but not in data or annotations', () => {
  const metadata = { name: 'a', annotations: { image: 'no' } };
  const spec = { image: 'one', steps: [{ container: { image: 'two' } }] };
  expect(
    imageHolders({ apiVersion: 'example.com/v1', kind: 'Flow', metadata, spec })
      .map(({ image }) => image)
      .sort(),
  ).toEqual(['one', 'two']);
  expect(imageHolders({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { image: 'no' } })).toEqual([]);
});
