import type { Command } from 'commander';
import { tenantCrd } from '../../model/tenant/crd.js';
import { writeYaml } from '../../store/documents/write.js';
import { printData } from '../terminal/output.js';

export function define(command: Command): void {
  command.action(() => {
    const crds = [tenantCrd()];
    printData(crds.map((crd) => writeYaml(crd)).join('---\n'));
  });
}
