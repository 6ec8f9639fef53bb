// Transcripts file much under `user` that no person typed, and do not mark the time spent waiting for one.

import { AUTOMATIC } from '../../../libs/shared/contract/automatic-message.ts';

const HOST_TAG =
  /^\s*<(?:task-notification|system-reminder|teammate-message|local-command-\w+|bash-std\w+|ide_\w+|[\w-]+-hook)\b/;
const HOST_WORDS =
  /^\s*(?:[\w:]+ hook (?:feedback|blocking error)|This session is being continued|\[Request interrupted)/;
const ASKING_TOOL = /^(?:AskUserQuestion|ExitPlanMode|ask_?user\w*|request_user_input|question(?:naire)?)$/i;
const ANSWER =
  /^(?:The user doesn't want to|(?:The )?user (?:has )?(?:answered|approved|declined|denied|refused|rejected)|(?:Blocked|Denied|Rejected) by (?:the )?user)/i;

/** The role of text in the user's place. A person's message resets the loop rules, so nothing else may pass for one. */
export function roleOf(text: string): 'user' | 'system' {
  return HOST_TAG.test(text) || HOST_WORDS.test(text) || text.includes(AUTOMATIC) ? 'system' : 'user';
}

export function asksPerson(tool: string): boolean {
  return ASKING_TOOL.test(tool);
}

/** Whether a tool's result is a person's answer or refusal. */
export function isPersonsAnswer(content: unknown): boolean {
  const text: unknown = Array.isArray(content) ? content[0]?.text : content;
  return typeof text === 'string' && ANSWER.test(text);
}
