import { isMessageWord } from './ordinary-text.ts';
import { readValue } from './read-value.ts';
import type { Span } from './spans.ts';
import { isLocation, isPlaceholder } from './value-shapes.ts';

// A program, and what stands between it and its secret. "-p" is a port or a parent folder to most other programs.
const ARGUMENTS: [program: RegExp, lead: RegExp][] = [
  [/mysqladmin/, / -p(?=\S)| password /g],
  [/mysql[a-z]{0,8}|mariadb(?:-[a-z]{1,8})?|7z[az]?|(?:un)?rar/, / -p(?=\S)/g],
  [/(?:redis|valkey|keydb)-(?:cli|benchmark)/, / (?:-a|AUTH|auth) /g],
  [/sshpass/, /^(?: -[a-oq-z])? -p ?/g],
  [/(?:docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|az|oc|cf|fly) login/, / -p[ =]?/g],
  [/mongo(?:sh|dump|restore|export|import|stat)?|twine|cqlsh|cypher-shell|user(?:add|mod)/, / -p /g],
  [/sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool|isql/, / -P ?/g],
  [/ldap(?:search|add|modify|delete|passwd|whoami)/, / -w ?/g],
  [/smbclient|rpcclient/, / -U ?["']?[^\s%]{1,64}%/g],
  [/ssh-keygen/, / -[NP] /g],
  [/openssl/, / -[kK] | pass:/g],
  [/nuget/, / (?:-k|set[aA]pi[kK]ey) /g],
  [/curl|https?|xh/, / (?:-[a-zA-Z]{0,4}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[^\s:"']{0,64}:(?!\/\/)/g],
  [/lftp/, / -u [^\s,]{1,64},/g],
  [/htpasswd/, /^ -(?:[a-zA-Z]{0,3}(?:nB?b|bB?n)[a-zA-Z]{0,3}|[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,128}) \S{1,64} /g],
  [/rabbitmqctl/, / (?:add_user|change_password|authenticate_user) \S{1,64} /g],
  [/sqlplus|expdp|impdp|rman/, / \w{1,64}\/(?=[^\s/]{1,64}(?:\s|@|$))/g],
  [/mc (?:alias set|config host add)/, /^(?: \S{1,128}){3} /g],
  [/doctl/, / -t /g],
  [/cargo login|snyk auth/, /^ (?=\S{16})/g],
  [/gh secret set/, / (?:-b|--body)[ =]/g],
  [/vault (?:login|operator unseal)/, /^ (?![a-z]{1,16}=)/g],
  [/ConvertTo-SecureString/, /^ (?:-String )?(?=["'])/g],
];

const PROGRAM = new RegExp(
  `(?<![\\w.-])(?:${ARGUMENTS.map(([{ source }]) => `(${source})`).join('|')})(?:\\.exe)?(?= )`,
  'g',
);
const HINT = / -[a-zA-Z-]|mc |cargo l|snyk |vault |ctl |String |plus |pdp |rman |admin |-cli |-benchmark |\.exe /;
const END_OF_COMMAND = / (?:&&|\|\|?) |; /;
const MAX_COMMAND_CHARS = 400;

/** Passwords that a known program takes by position, or after an option of one letter: `mysql -p…`, `curl -u me:…`. */
export function findCommandArguments(line: string, spans: Span[]): void {
  if (!HINT.test(line)) return;

  const programs = [...line.matchAll(PROGRAM)];
  let readUpTo = 0;
  for (const [order, program] of programs.entries()) {
    const from = program.index + program[0].length;
    // Stop a few programs on, or a line of program names would be read once for each.
    const to = Math.min(from + MAX_COMMAND_CHARS, programs[order + 3]?.index ?? line.length);
    const [command = ''] = line.slice(from, to).split(END_OF_COMMAND, 1);
    const lead = ARGUMENTS[program.findIndex((group, index) => index > 0 && group) - 1]?.[1];

    for (const match of lead ? command.matchAll(lead) : []) {
      const at = from + match.index + match[0].length;
      const value = at >= readUpTo && readValue(line, at);
      if (!value) continue;

      readUpTo = value.end;
      if (isSecretArgument(value.text)) spans.push(value);
    }
  }
}

function isSecretArgument(text: string): boolean {
  return !/^--?[a-zA-Z][a-z-]*(?:=|$)/.test(text) && !isPlaceholder(text) && !isLocation(text) && !isMessageWord(text);
}
