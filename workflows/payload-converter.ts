import { type Payload, type PayloadConverter, defaultPayloadConverter } from '@temporalio/common';

const isEncrypted = ({ metadata }: Payload): boolean =>
  String.fromCharCode(...(metadata?.encoding ?? []).slice(0, 32)) === 'binary/encrypted';

/**
 * The SDK decodes arguments before any handler sees them, and one that it cannot decode fails the workflow's task
 * for ever. Here it arrives as text instead, which validation refuses like any other malformed argument.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload(payload);
    } catch (error) {
      // This worker lacks the key, and the task must wait for one that has it.
      if (isEncrypted(payload)) throw error;
      return 'not JSON' as T;
    }
  },
};
