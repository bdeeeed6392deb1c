import type { SessionCredentials } from 'rocketmq-client-nodejs';
import type { RocketMqSettings } from '../../../model/events/settings.js';
import { readCredential } from '../source.js';

export async function readKeys(
  { credentials }: RocketMqSettings,
  place: string,
): Promise<SessionCredentials | undefined> {
  return (
    credentials && {
      accessKey: await readCredential(`${place}.credentials.accessKeyFile`, credentials.accessKeyFile),
      accessSecret: await readCredential(`${place}.credentials.secretKeyFile`, credentials.secretKeyFile),
    }
  );
}
