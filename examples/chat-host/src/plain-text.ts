import { type MarkedToken, marked, type Token, type Tokens } from 'marked';

/** Markdown as readable text, for Telegram, Slack and a push. Code stays as it is, and a link shows its address. */
export function plainText(markdown: string): string {
  return textOfAll(marked.lexer(markdown));
}

function textOfAll(tokens: Token[]): string {
  return tokens
    .map((token) => {
      const text = textOf(token as MarkedToken);
      // A block's text lacks the line breaks that end it.
      return token.raw.endsWith('\n') ? text.trimEnd() + token.raw.slice(token.raw.trimEnd().length) : text;
    })
    .join('');
}

function textOf(token: MarkedToken): string {
  switch (token.type) {
    case 'code':
    case 'codespan':
    case 'escape':
      return token.text;
    case 'link':
    case 'image': {
      const label = textOfAll(token.tokens);
      return label && !token.href.endsWith(label) ? `${label} (${token.href})` : label || token.href;
    }
    case 'del':
      return `~${textOfAll(token.tokens)}~`;
    case 'blockquote':
      return textOfAll(token.tokens).trimEnd().replace(/^/gm, '> ');
    case 'list':
      return token.items
        .map((item, index) => itemOf(item, token.ordered ? `${Number(token.start) + index}.` : '•'))
        .join('\n');
    case 'table':
      return [token.header, ...token.rows]
        .map((row) => row.map(({ tokens }) => textOfAll(tokens)).join(' | '))
        .join('\n');
    default:
      return 'tokens' in token && token.tokens ? textOfAll(token.tokens) : token.raw;
  }
}

function itemOf({ tokens }: Tokens.ListItem, mark: string): string {
  return `${mark} ${textOfAll(tokens).trimEnd().replaceAll('\n', '\n  ')}`;
}
