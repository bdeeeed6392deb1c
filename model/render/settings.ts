import * as z from 'zod';
import { duration } from '../text/duration.js';
import { sopsKeys } from './sops-keys.js';

/** What a worker lets sources do. */
export const renderSettings = z
  .strictObject({
    programs: z
      .boolean()
      .default(false)
      .describe('Run KCL and Nickel programs, which can read any file that the worker can.'),
    gitRemotes: z
      .array(z.string().min(1))
      .default([])
      .describe('The git URLs that sources and remote bases may name; "*" matches any text.'),
    chartUrls: z
      .array(z.string().min(1))
      .default([])
      .describe('The URLs of the charts and values schemas that callers may name; "*" matches any text.'),
    timeout: duration.default('2m').describe('Bounds each run of helm, kustomize, git, sops, kcl or nickel.'),
    sops: z.array(sopsKeys).default([]).describe('Which keys decrypt for which namespaces. Default: none.'),
  })
  .refine(({ programs, sops }) => !programs || sops.every(({ namespaces }) => namespaces.includes('*')), {
    path: ['programs'],
    error: 'cannot go with keys for only some namespaces, since a program could read them all',
  })
  .prefault({});
export type RenderSettings = z.infer<typeof renderSettings> & {
  /** Sops runs with the keys and logins of the user. No file can set this. */
  ownKeys?: true;
};

/** On the user's own machine, a source can do nothing that the user could not. */
export const EMBEDDED_RENDER_SETTINGS: RenderSettings = {
  ...renderSettings.parse({ programs: true, gitRemotes: ['*'], chartUrls: ['*'] }),
  ownKeys: true,
};
