// What the providers' documentation and error messages say that they refuse. Each rule gives the message, or nothing.
import { createHash } from 'node:crypto';

const TOOL_NAME = /^[\w-]{1,64}$/;

const nodesOf = (value) =>
  typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(nodesOf)] : [];

function schemaFault(schema, notAtTop) {
  if (schema?.type !== 'object') return "schema must have type 'object'";
  if (notAtTop.some((keyword) => keyword in schema)) return `${notAtTop.join(', ')} are not supported at the top level`;

  const resolves = (reference) =>
    reference.startsWith('#') &&
    reference
      .split('/')
      .slice(1)
      .reduce((node, key) => node?.[key], schema);
  const broken = nodesOf(schema).find(({ $ref }) => typeof $ref === 'string' && !resolves($ref));
  return broken && `reference ${broken.$ref} cannot be resolved`;
}

/** It covers the system prompt, the tools and the earlier messages, but for their cache marks. */
export function signatureFor({ system, tools, messages }, index = messages.length) {
  const prefix = JSON.stringify([system, tools, messages.slice(0, index)], (key, value) =>
    key === 'cache_control' ? undefined : value,
  );
  return createHash('sha256').update(prefix).digest('base64');
}

export function anthropicRefusal(body) {
  const { tools = [], messages } = body;
  if (new Set(tools.map(({ name }) => name)).size < tools.length) return 'tools: Tool names must be unique.';

  for (const [index, { name, input_schema: schema }] of tools.entries()) {
    if (!TOOL_NAME.test(name)) return `tools.${index}.custom.name: String should match pattern '${TOOL_NAME.source}'`;

    const hasBadKey = Object.keys(schema?.properties ?? {}).some((key) => !/^[\w.-]{1,64}$/.test(key));
    const fault = hasBadKey
      ? 'Property keys should match pattern'
      : schema && schemaFault(schema, ['oneOf', 'allOf', 'anyOf']);
    if (fault) return `tools.${index}.custom.input_schema: ${fault}`;
  }

  for (const [index, { content }] of messages.entries()) {
    if (!Array.isArray(content)) continue;
    if (content.at(-1)?.type === 'thinking') return `messages.${index}: The final block cannot be \`thinking\`.`;
    if (content.some(({ type, signature }) => type === 'thinking' && signature !== signatureFor(body, index)))
      return `messages.${index}: Invalid \`signature\`. The block is bound to a different conversation.`;
  }
}

function openAiToolRefusal(tools) {
  if (tools.length > 128) return "Invalid 'tools': array too long. Expected an array with maximum length 128.";

  for (const [index, { name, parameters }] of tools.entries()) {
    if (!TOOL_NAME.test(name)) return `Invalid 'tools[${index}].name': string does not match pattern.`;

    const fault =
      schemaFault(parameters, ['oneOf', 'anyOf', 'allOf', 'enum', 'not']) ??
      (nodesOf(parameters).some(({ type, items }) => type === 'array' && !items) && 'array schema missing items');
    if (fault) return `Invalid schema for function '${name}': ${fault}.`;
  }
}

/** Only for OpenAI's own models. Other servers that speak this format take what they are given. */
export function chatCompletionsRefusal({ model, tools = [] }) {
  if (!model.startsWith('gpt-')) return undefined;
  if (model.startsWith('gpt-6') && tools.length > 0)
    return `Function tools are not supported for ${model} in /v1/chat/completions. Please use /v1/responses instead.`;
  return openAiToolRefusal(tools.map((tool) => tool.function));
}

export function responsesRefusal({ model, input, tools = [], store }) {
  for (const [index, { type, id, encrypted_content }] of input.entries()) {
    if (store === false && (type === 'item_reference' || (type === 'reasoning' && !encrypted_content)))
      return `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;

    const [previous, next] = [input[index - 1], input[index + 1]];
    if (model.startsWith('gpt-6') && type !== 'item_reference' && id?.startsWith('msg_') && !previous?.id)
      return `Item '${id}' of type 'message' was provided without its required 'reasoning' item.`;
    if (type === 'reasoning' && next?.role !== 'assistant' && next?.type !== 'function_call')
      return `Item '${id}' of type 'reasoning' was provided without its required following item.`;
  }
  return openAiToolRefusal(tools.flatMap((tool) => tool.tools ?? tool).filter(({ type }) => type === 'function'));
}
