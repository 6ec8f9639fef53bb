// For the adapters. It is not part of the package's exports.

export { type Script, type ShellCommand, splitCommands } from '../shared/contract/shell/split-commands.ts';
