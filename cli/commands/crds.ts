import type { Command } from 'commander';
import { followerCrd } from '../../model/follow/resource.js';
import { registryCrd } from '../../model/registry/resource.js';
import { tenantCrd } from '../../model/tenant/status.js';
import { writeYaml } from '../../source/documents/bulk.js';
import { printData } from '../terminal/output.js';

export function define(command: Command): void {
  command
    .option('--mcp-registry', "add a CRD for MCPRegistry, for a cluster that lacks ToolHive's")
    .action(({ mcpRegistry }: { mcpRegistry?: boolean }) => {
      const crds = [tenantCrd(), followerCrd(), ...(mcpRegistry ? [registryCrd()] : [])];
      printData(crds.map(writeYaml).join('---\n'));
    });
}
