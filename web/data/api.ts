import type { ApiProblem } from '../../model/api/problem.js';

/** A refusal by the server or, with the status 0, no answer from it. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface ListPage<Item> {
  items: Item[];
  next?: string;
}

type Query = Record<string, string | number | boolean | undefined>;

/** Tells the shell that the server no longer knows this browser. */
export const LOGGED_OUT = 'windlass:logged-out';

/** A template tag that keeps each value within its own segment of the path. */
export function path(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(texts, ...values.map(encodeURIComponent));
}

export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  return given.length > 0 ? `${base}${base.includes('?') ? '&' : '?'}${new URLSearchParams(given)}` : base;
}

async function call<Answer>(url: string, init: RequestInit): Promise<Answer> {
  const response = await fetch(url, init).catch(() => {
    throw new ApiError(0, 'The server does not answer.');
  });
  const { ok, status } = response;
  if (ok) return (status === 204 ? undefined : await response.json()) as Answer;
  if (status === 401) dispatchEvent(new Event(LOGGED_OUT));
  // What a proxy answers is not JSON.
  const problem = (await response.json().catch(() => undefined)) as ApiProblem | undefined;
  throw new ApiError(status, problem?.detail ?? `The server answered ${status}.`);
}

export function get<Answer>(url: string, signal?: AbortSignal): Promise<Answer> {
  return call(url, { signal });
}

export function post<Answer>(url: string, body: object = {}, headers = {}): Promise<Answer> {
  return call(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
}

/** The pages of a list, until they hold `wanted` items or the list ends. A page may be short and not be the last. */
export async function getPages<Page extends ListPage<unknown>>(
  url: string,
  signal?: AbortSignal,
  wanted = Infinity,
): Promise<Page[]> {
  const pages: Page[] = [];
  let cursor: string | undefined;
  do {
    const page = await get<Page>(withQuery(url, { limit: Math.min(wanted, 500), cursor }), signal);
    pages.push(page);
    wanted -= page.items.length;
    cursor = page.next;
  } while (cursor && wanted > 0);
  return pages;
}

export async function getList<Item>(
  url: string,
  signal?: AbortSignal,
  wanted?: number,
): Promise<ListPage<Item>> {
  const pages = await getPages<ListPage<Item>>(url, signal, wanted);
  return { items: pages.flatMap(({ items }) => items), next: pages.at(-1)?.next };
}
