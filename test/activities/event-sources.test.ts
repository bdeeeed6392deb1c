import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openMessageSource } from '../../activities/events/open.js';
import { eventSources } from '../../model/events/settings.js';
import { scratchFolder } from '../support/sandbox.js';

const file = (content: string): string => join(scratchFolder({ content }), 'content');
const rocketmq = { endpoint: '127.0.0.1:1', topic: 'tenants', deadLetterTopic: 'dead' };

test.for([
  [() => ({ outbox: { urlFile: `${file('')}-absent` } }), /^events\[0\]\.outbox\.urlFile: ENOENT/],
  [
    () => ({ outbox: { urlFile: file('oracle://scott:tiger@localhost') } }),
    /^events\[0\]\.outbox\.urlFile: expected a mysql:\/\/ or postgres:\/\/ URL in \S+content$/,
  ],
  [
    () => ({
      rocketmq: { ...rocketmq, credentials: { accessKeyFile: file('a'), secretKeyFile: file('\n') } },
    }),
    /^events\[0\]\.rocketmq\.credentials\.secretKeyFile: \S+ is empty$/,
  ],
] as const)('bad credentials are refused before any connection: $1', async ([source, words]) => {
  const [settings] = eventSources.parse([{ name: 'orders', ...source() }]);
  await expect(openMessageSource(settings!, 'events[0]', 'eu')).rejects.toThrow(words);
});
