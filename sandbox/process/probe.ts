import http from 'node:http';
import https from 'node:https';

/** Whether a GET of this address answers 200. */
export function answers(url: string, options: https.RequestOptions = {}): Promise<boolean> {
  return new Promise((resolve) => {
    const { get } = url.startsWith('https:') ? https : http;
    const request = get(url, { ...options, agent: false, signal: AbortSignal.timeout(5000) }, (response) => {
      resolve(response.resume().statusCode === 200);
    });
    request.on('error', () => resolve(false));
  });
}
