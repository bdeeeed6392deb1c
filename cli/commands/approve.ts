import type { Command } from 'commander';
import { defineVote } from '../run/vote.js';

export function define(command: Command): void {
  defineVote(command, 'approve');
}
