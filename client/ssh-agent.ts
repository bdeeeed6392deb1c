// The two requests of the SSH agent protocol (draft-miller-ssh-agent) that a signed approval takes.
import { connect } from 'node:net';

const [REQUEST_IDENTITIES, IDENTITIES_ANSWER, SIGN_REQUEST, SIGN_RESPONSE] = [11, 12, 13, 14];
const ED25519 = 'ssh-ed25519';

function withLength(bytes: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

function strings(bytes: Buffer): Buffer[] {
  if (bytes.length === 0) return [];
  const end = 4 + bytes.readUInt32BE();
  return [bytes.subarray(4, end), ...strings(bytes.subarray(end))];
}

/** The body of the answer, if it is of the expected type. */
async function ask(
  path: string,
  type: number,
  body: Buffer[],
  expected: number,
): Promise<Buffer | undefined> {
  const socket = connect(path);
  socket.write(withLength(Buffer.concat([Buffer.of(type), ...body])));
  let answer = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    answer = Buffer.concat([answer, chunk]);
    if (answer.length > 4 && answer.length >= 4 + answer.readUInt32BE()) break;
  }
  return answer[4] === expected ? answer.subarray(5) : undefined;
}

/** The agent's Ed25519 keys, as lines of `authorized_keys`. */
export async function agentKeys(path: string): Promise<string[]> {
  const answer = await ask(path, REQUEST_IDENTITIES, [], IDENTITIES_ANSWER);
  const blobs = strings(answer?.subarray(4) ?? Buffer.alloc(0)).filter((_, index) => index % 2 === 0);
  return blobs
    .filter((blob) => strings(blob)[0]?.toString() === ED25519)
    .map((blob) => `${ED25519} ${blob.toString('base64')}`);
}

/** Undefined if the agent lacks the key, or its user has said no. */
export async function agentSignature(
  path: string,
  publicKey: string,
  text: string,
): Promise<Buffer | undefined> {
  const blob = Buffer.from(publicKey.trim().split(/\s+/)[1] ?? '', 'base64');
  const noFlags = Buffer.alloc(4);
  const answer = await ask(
    path,
    SIGN_REQUEST,
    [withLength(blob), withLength(Buffer.from(text)), noFlags],
    SIGN_RESPONSE,
  );
  return answer && strings(answer.subarray(4))[1];
}
