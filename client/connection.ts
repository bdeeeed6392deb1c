import {
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { WindlassError, messageOf } from '../model/failure.js';
import { translate } from './errors.js';

/**
 * Connects, and says why not at once. The SDK's own `connect` waits out its whole timeout on a closed port, and
 * then names no cause. Once Temporal has answered, calls are retried long enough to outlast its restart.
 */
export async function openConnection(options: ConnectionOptions, timeoutMs: number): Promise<Connection> {
  const retries = defaultGrpcRetryOptions({ maxAttempts: 16 });
  let reached = false;
  const connection = Connection.lazy({
    ...options,
    // Windlass uses none of these, and each costs time before the first call.
    channelArgs: {
      'grpc.enable_channelz': 0,
      'grpc.enable_retries': 0,
      'grpc.service_config_disable_resolution': 1,
    },
    interceptors: [
      makeGrpcRetryInterceptor({
        ...retries,
        retryableDecider: (attempt, status) =>
          (reached || attempt < 3) && retries.retryableDecider(attempt, status),
      }),
    ],
  });
  try {
    await connection.withDeadline(Date.now() + timeoutMs, () => connection.workflowService.getSystemInfo({}));
  } catch (error) {
    await connection.close();
    const cause = messageOf(translate(error) ?? error).replace(
      /^Temporal did not answer: |\. Resolution note: $/g,
      '',
    );
    throw new WindlassError('Unreachable', `cannot reach Temporal at ${options.address}: ${cause}`);
  }
  reached = true;
  return connection;
}
