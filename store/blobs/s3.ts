import type { S3, S3ClientConfig, S3ServiceException } from '@aws-sdk/client-s3';
import { WindlassError, invalidInput, messageOf } from '../../model/failure.js';
import { secureContext } from '../../network/trust.js';
import type { EnvVars } from '../home.js';
import type { Blobs } from './blobs.js';

const LOCATION = /^s3:\/\/([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:\/[\w-][\w.-]*)*)\/?$/;
const SILENCE_MS = 30_000;
const DEADLINE_MS = 300_000;

export function s3Blobs(location: string, env: EnvVars): Blobs {
  const [, Bucket, path = ''] = LOCATION.exec(location) ?? [];
  if (!Bucket) {
    throw invalidInput({
      place: 'the artifact store',
      cause: 'expected s3://bucket or s3://bucket/prefix, with only letters, digits and . _ - in the prefix',
    });
  }
  const prefix = path ? `${path.slice(1)}/` : '';
  const keyOf = (name: string) => ({ Bucket, Key: prefix + name });
  const config = configOf(env);
  let client: Promise<S3> | undefined;
  let hasAnswered = false;

  /** Resolves to undefined if there is no such key. */
  async function request<T>(
    method: string,
    send: (s3: S3, options: object) => Promise<T>,
  ): Promise<T | undefined> {
    const s3 = await (client ??= openClient(config));
    try {
      const answer = await send(s3, { abortSignal: AbortSignal.timeout(DEADLINE_MS) });
      hasAnswered = true;
      return answer;
    } catch (error) {
      const { name } = error as Error;
      if (name === 'NoSuchKey') return undefined;
      // Credentials that were there before are only out of reach, and the request is worth repeating.
      if (name === 'CredentialsProviderError' && !hasAnswered) throw noCredentials(error);
      throw failureOf(error as Partial<S3ServiceException>, `the artifact store ${location}`, method);
    }
  }

  return {
    location,
    write: async (name, Body) =>
      void (await request('PUT', (s3, options) => s3.putObject({ ...keyOf(name), Body }, options))),
    read: (name) =>
      request('GET', async (s3, options) => {
        const { Body } = await s3.getObject(keyOf(name), options);
        return Buffer.from((await Body?.transformToByteArray()) ?? []);
      }),
    remove: async (name) =>
      void (await request('DELETE', (s3, options) => s3.deleteObject(keyOf(name), options))),
    async *list(folder) {
      let ContinuationToken: string | undefined;
      do {
        const query = { Bucket, Prefix: `${prefix}${folder}/`, ContinuationToken };
        const page = await request('GET', (s3, options) => s3.listObjectsV2(query, options));
        for (const { Key = '', LastModified } of page?.Contents ?? []) {
          const name = Key.slice(prefix.length);
          if (/^\w+\/\w[\w.-]*$/.test(name)) yield { name, writtenAt: Number(LastModified) };
        }
        ContinuationToken = page?.NextContinuationToken;
      } while (ContinuationToken);
    },
  };
}

/** Without keys in `env`, the SDK finds credentials by itself, from the process's own environment. */
function configOf(env: EnvVars): S3ClientConfig {
  const place = env.AWS_ENDPOINT_URL_S3 ? 'AWS_ENDPOINT_URL_S3' : 'AWS_ENDPOINT_URL';
  const endpoint = env[place] || undefined;
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    throw invalidInput({ place, cause: 'is not an http or https URL', fix: 'write it as https://HOST:PORT' });
  }
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const sessionToken = env.AWS_SESSION_TOKEN || undefined;
  return {
    ...(accessKeyId && secretAccessKey && { credentials: { accessKeyId, secretAccessKey, sessionToken } }),
    ...(endpoint && { endpoint, forcePathStyle: true }),
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1',
    followRegionRedirects: true,
    // Many compatible servers refuse the SDK's checksums, and whoever reads a blob verifies it.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
}

async function openClient(config: S3ClientConfig): Promise<S3> {
  // The SDK would announce that later releases of it need Node 22, which is no news for our users.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const [{ S3 }, { ProxyAgent }] = await Promise.all([import('@aws-sdk/client-s3'), import('proxy-agent')]);
  const agent = new ProxyAgent({ keepAlive: true, secureContext: secureContext() });
  const timeouts = { connectionTimeout: SILENCE_MS, socketTimeout: SILENCE_MS };
  return new S3({ ...config, requestHandler: { httpAgent: agent, httpsAgent: agent, ...timeouts } });
}

function noCredentials(error: unknown): WindlassError {
  return invalidInput({
    place: 'the artifact store',
    cause: `S3 needs credentials: ${messageOf(error)}`,
    fix: 'set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the pod or the machine a role',
  });
}

function failureOf(error: Partial<S3ServiceException>, store: string, method: string): WindlassError {
  const status = error.$metadata?.httpStatusCode ?? 0;
  if (status < 300) return new WindlassError('Unreachable', `cannot reach ${store}: ${messageOf(error)}`);
  const message = `${store} answered ${method} with ${status} (${error.name})`;
  return status >= 500 || status === 429 || error.name === 'RequestTimeout'
    ? new WindlassError('Unreachable', message)
    : new WindlassError('Refused', `${message}\n  fix: check the bucket, its region and the credentials`);
}
