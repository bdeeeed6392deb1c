import type { Command } from 'commander';
import { crdsYaml } from '../../client/crds.js';
import { printData } from '../terminal/output.js';

export function define(command: Command): void {
  command.option('--mcp-registry', "add a CRD for MCPRegistry, for a cluster that lacks ToolHive's");
  command.action((flags: { mcpRegistry?: boolean }) => printData(crdsYaml(flags)));
}
