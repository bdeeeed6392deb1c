import type { Command } from 'commander';
import { type SourceFlags, addSourceFlags } from '../flags/source.js';
import { readSource } from '../run/submit.js';
import { note, printData, printJson } from '../terminal/output.js';
import { findingText } from '../terminal/report.js';

type RenderFlags = SourceFlags & { showSecrets?: boolean; json?: boolean };

async function render(environment: string | undefined, flags: RenderFlags): Promise<void> {
  const [{ prepared }, { renderOffline, asYaml }, { findTool }] = await Promise.all([
    readSource(environment, flags, { offline: true }),
    import('../../worker/render-offline.js'),
    import('../../embedded/tools/find.js'),
  ]);
  const rendered = await renderOffline({ ...prepared, showSecrets: flags.showSecrets, findTool });
  if (flags.json) return printJson(rendered);
  for (const finding of rendered.findings) note(findingText(finding));
  printData(asYaml(rendered));
}

export function define(command: Command): void {
  addSourceFlags(command)
    .option('--show-secrets', 'print secret values, which are otherwise masked')
    .option('--json', 'print one JSON object')
    .action(render);
}
