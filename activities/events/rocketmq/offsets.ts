// Over gRPC, a proxy starts a group at the last message of a queue, unless the queue's very first message is still in
// the broker's memory, and it implements none of the calls for offsets. Only the remoting protocol can ask for more.
import type { SessionCredentials } from 'rocketmq-client-nodejs';
import { remotingEndpointOf, type RocketMqSettings } from '../../../model/events/settings.js';
import { invalidInput, messageOf } from '../../../model/failure.js';
import { ask, type RemotingAnswer } from './remoting.js';

const REQUESTS = { route: 105, offset: 14, pop: 200_050 };
const ANSWERS = { success: 0, noOffset: 22, noMessage: 210 };
const FROM_OLDEST = '0';
const READABLE = 4;
/** A proxy reads a pop as a pull, and passes it on unchanged if it says that it has a subscription and does not wait. */
const AS_A_PULL = { sysFlag: '4', suspendTimeoutMillis: '0' };

interface Route {
  queueDatas: { brokerName: string; readQueueNums: number; perm: number }[];
}

/** Resolves once the group has an offset in each queue of the topic. Where it had none, that is the oldest message's. */
export async function startAtOldest(
  settings: RocketMqSettings,
  { group, place, keys }: { group: string; place: string; keys?: SessionCredentials },
): Promise<void> {
  const { topic, namespace, tls } = settings;
  const endpoint = remotingEndpointOf(settings);
  if (!endpoint) return;

  const call = async (request: number, fields: object, ...expected: number[]): Promise<RemotingAnswer> => {
    const all = { topic, ...(namespace && { ns: namespace, nsd: 'true' }), ...fields };
    const answer = await ask({ endpoint, tls, keys }, request, all);
    if ([ANSWERS.success, ...expected].includes(answer.code)) return answer;
    throw new Error(`it answered ${answer.code}: ${answer.remark?.split('\n')[0]}`);
  };

  async function start(bname: string, queueId: number): Promise<void> {
    const queue = { bname, consumerGroup: group, queueId: `${queueId}` };
    const hasOffset = async (): Promise<boolean> =>
      (await call(REQUESTS.offset, { ...queue, setZeroIfNotFound: 'false' }, ANSWERS.noOffset)).code ===
      ANSWERS.success;
    if (await hasOffset()) return;
    // To write the offset could undo another worker's progress. A pop of no messages has the broker set it, under the
    // queue's lock, and only if there is still none.
    const pop = {
      initMode: FROM_OLDEST,
      maxMsgNums: '0',
      pollTime: '0',
      invisibleTime: '10000',
      bornTime: `${Date.now()}`,
    };
    await call(REQUESTS.pop, { ...queue, ...pop, ...AS_A_PULL }, ANSWERS.noMessage);
    if (!(await hasOffset())) throw new Error(`${bname} has set no offset in queue ${queueId}`);
  }

  try {
    const { body } = await call(REQUESTS.route, { acceptStandardJsonOnly: 'true' });
    for (const { brokerName, readQueueNums, perm } of (JSON.parse(body.toString()) as Route).queueDatas)
      if (perm & READABLE)
        await Promise.all(Array.from({ length: readQueueNums }, (_, id) => start(brokerName, id)));
  } catch (error) {
    throw invalidInput({
      place: `${place}.remotingEndpoint`,
      cause: `nothing is read until ${endpoint} confirms where group ${group} starts: ${messageOf(error)}`,
      fix: "name the proxy's remoting address, or set the group's offsets yourself and set this to false",
    });
  }
}
