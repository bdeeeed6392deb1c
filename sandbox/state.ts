import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { checkFormat } from '../model/failure.js';

const FORMAT = 1;

/** The flags of `windlass worker`. The path is absolute. */
export interface SandboxWorker {
  config?: string;
  watch?: boolean;
}

export interface SandboxOptions {
  /** A Windlass home. The sandbox keeps to the folder `sandbox` in it. */
  home: string;
  clusters: number;
  /** Without one, nothing serves the task queue. */
  worker?: SandboxWorker;
}

/** How to reach a running sandbox. */
export interface SandboxState {
  kubeconfig: string;
  /** `sandbox`, `sandbox-2`, and so on. */
  contexts: string[];
  temporalAddress: string;
  temporalHttpAddress: string;
  uiUrl: string;
  /** The variables that point Windlass, kubectl and the Temporal CLI at it. */
  env: Record<string, string>;
}

export function sandboxFolder(home: string): string {
  return resolve(home, 'sandbox');
}

const stateFile = (home: string): string => join(sandboxFolder(home), 'state.json');

export function writeState(home: string, state: SandboxState): void {
  writeFileSync(stateFile(home), JSON.stringify({ version: FORMAT, ...state }, null, 2));
}

export function readState(home: string): SandboxState | undefined {
  if (!existsSync(stateFile(home))) return undefined;
  const { version, ...state } = JSON.parse(readFileSync(stateFile(home), 'utf8')) as SandboxState & {
    version: number;
  };
  checkFormat('the sandbox', version, FORMAT);
  return state;
}
