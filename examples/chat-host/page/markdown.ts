import DOMPurify from 'dompurify';
import { Marked } from 'marked';
import { h } from './dom.ts';

const TAGS = 'a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul';

const asText = (text: string): string => h('span', {}, text).innerHTML;

// A model may be quoting a command's output. So its markup is shown, and its pictures are links, which load nothing.
const markdown = new Marked({
  breaks: true,
  renderer: { html: ({ text }) => asText(text), checkbox: ({ checked }) => (checked ? '☑ ' : '☐ ') },
  walkTokens(token) {
    if (token.type === 'image') token.type = 'link';
  },
});

export function showMarkdown(text: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(markdown.parse(text, { async: false }), {
    ALLOWED_TAGS: TAGS.split(' '),
    ALLOWED_ATTR: ['href', 'start'],
    ADD_URI_SAFE_ATTR: ['start'],
    ALLOWED_URI_REGEXP: /^(?:https?|mailto):/i,
    RETURN_DOM_FRAGMENT: true,
  }) as DocumentFragment;
  for (const link of fragment.querySelectorAll('a')) {
    Object.assign(link, { target: '_blank', rel: 'noreferrer', title: link.href });
    if (!link.textContent) link.append(link.href);
  }
  return fragment;
}
