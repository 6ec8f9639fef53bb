// For an adapter whose host lists its tools before there is a conversation to ask for them.

import { CHANGE_TOOLS } from '../shared/contract/change-tools.ts';
import { READ_TOOLS } from '../shared/contract/read-tools.ts';
import { type Tool, WATCH_TOOLS } from '../shared/contract/tools.ts';

export const ALL_TOOLS: Tool[] = [...WATCH_TOOLS, ...READ_TOOLS, ...CHANGE_TOOLS];
