import { addMatches, type Span } from './spans.ts';

// To stay linear, a pattern has at most one unbounded run, after which nothing can fail. The others can begin only
// once in a run of the characters that they repeat.

const TOKENS = new RegExp(
  [
    /gh[pousr]_[A-Za-z0-9]{20,}/, // GitHub
    /github_pat_\w{20,}/,
    /gl(?:pat|ptt|rt|dt|cbt|oas|ft|ffct|imt|agent|soat)-[\w.-]{20,}/, // GitLab
    /GR1348941[\w-]{20,}/,
    /sk-(?:ant|proj|svcacct|admin|or-v1)-(?=[\w-]{0,40}[A-Z0-9])[\w-]{16,}/, // Anthropic, OpenAI, OpenRouter
    /sk-(?<![A-Za-z]sk-)[A-Za-z0-9]{20,}[\w-]*/,
    /(?<![A-Za-z])(?:gsk_|xai-|pplx-|hf_|api_org_|r8_|npm_)[A-Za-z0-9]{30,}/, // Groq, xAI, Perplexity, Hugging Face, Replicate, npm
    /[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}/, // Stripe
    /(?:xoxe\.)?(?:xox[abcdeoprs]|xapp)-[A-Za-z0-9-]{10,}/, // Slack
    /(?:AKIA|ASIA|ABIA|\bACCA(?=[A-Z]{0,15}\d))[A-Z0-9]{16,}/, // AWS
    /AIza[\w-]{35,}/, // Google
    /(?:ya29\.|GOCSPX-)[\w.-]{20,}/,
    /pypi-AgE[\w-]{20,}/,
    /SG\.(?<![\w.]SG\.)(?=[\w-]{22})[\w.-]{40,}/, // SendGrid
    /(?:do[opr]_v1_|shp(?:at|ca|pa|ss)_)[a-f0-9]{32,}/, // DigitalOcean, Shopify
    /(?:dckr_pat_|hv[sb]\.|lin_api_|tskey-)[\w-]{24,}/, // Docker, Vault, Linear, Tailscale
    /(?:dp\.(?:pt|st|sa|ct)\.|pscale_(?:tkn|pw|oauth)_|sntry[su]_|glsa_|glc_)[\w.+/=-]{32,}/, // Doppler, PlanetScale, Sentry, Grafana
    /(?:PMAK-|pul-|rubygems_|sbp_|xkeysib-|shippo_(?:live|test)_)[a-f0-9]{24}[\w-]*/, // Postman, Pulumi, RubyGems, Supabase, Brevo, Shippo
    /(?:ATATT3|AKCp|ops_eyJ|ABSK|dt0c01\.|bedrock-api-key-)[\w.+/=-]{48,}/, // Atlassian, Artifactory, 1Password, Bedrock, Dynatrace
    /(?:sq0(?:atp|csp)-|NR(?:AK|II)-|sha256~|sb_secret_|nvapi-|fo1_)[\w-]{22,}/, // Square, New Relic, OpenShift, Supabase, NVIDIA, Fly
    /\b(?:ntn_|pnu_|rdme_|sk_|secret_|CLOJARS_|p8e-)[A-Za-z0-9]{32,}/, // Notion, Prefect, ReadMe, Clojars, Adobe
    /\b(?:HRKU-|tfp_|fio-u-|tk-us-|dnkey-|duffel_(?:live|test)_)[\w=-]{36,}/, // Heroku, Typeform, Frame.io, Scalingo, Defined, Duffel
    /\b(?:sq[upa]_|sgp_(?:local_)?|v1\.0-(?=[a-f0-9]{24}-))[a-f0-9][a-f0-9_-]{39,}/, // Sonar, Sourcegraph, Cloudflare
    /\b(?:fm1[ar]_|fm2_|cmVmdGtu|eyJrIjoi|ZXlKaGJHY2)[\w+/=-]{50,}/, // Fly, Artifactory, Grafana, a JSON Web Token in base64
    /\b(?:EZ[AT]K|EAA[CM](?=[A-Za-z0-9]{100}))[A-Za-z0-9]{54,}/, // EasyPost, Facebook
    /\bpat[A-Za-z0-9]{14}\.[a-f0-9]{64,}/, // Airtable
    /\b[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20,}/, // Harness
    /\bA3-[A-Z0-9]{6}-[A-Z0-9]{5}[A-Z0-9-]{24,}/, // 1Password's secret key
    /\bAPI-(?=[A-Z]{0,25}\d)[A-Z0-9]{26,}/, // Octopus
    /\bFLWSECK(?:_TEST)?-[a-f0-9]{12,}/, // Flutterwave
    /\b[MNO][A-Za-z0-9]{23,27}\.[\w-]{6}\.(?=[\w-]{0,26}\d)[\w-]{27,}/, // Discord
    /dapi[a-f0-9]{32,}/, // Databricks
    /\b(?:key-|SK)[a-f0-9]{32}\b/, // Mailgun, Twilio
    /LTAI[A-Za-z0-9]{20,}/, // Alibaba
    /LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI|FTkNSWVBU)[\w+/=]*/, // A PEM private key in base64
    /AGE-SECRET-KEY-1[A-Z0-9]{20,}/,
    /eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{2}[\w.-]*/, // JSON Web Token
    /wakeful_(?:host|operator|conversation)_[0-9a-f_]{20,}/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
);

// These have their mark in the middle, and would be tried at the start of every word, or may hold no long run.
const SOUGHT_BY_MARK = [
  /(?<![\w~.])[\w~.]{3}\dQ~[\w~.-]{31,}/g, // Microsoft Entra
  /\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{20,}/g, // Terraform Cloud
  /\b[a-f0-9]{32}-us\d{1,2}\b/g, // Mailchimp
  /(?<!\d)\d{8,10}:AA[\w-]{30,}/g, // Telegram
  /hooks\.slack\.com\/(?:services|workflows|triggers)\/([\w/]{20,})/g,
  /discord(?:app)?\.com\/api\/webhooks\/([\w/-]{20,})/g,
  /\/(?:IncomingWebhook|hooks\/catch)\/([\w/-]{12,})/g, // Teams, Zapier
  /whsec_[A-Za-z0-9+/=]{20,}/g,
  /\$(?:2[aby]\$\d\d|argon2i?d?|apr1|[56y])\$[\w./+=,$]{22,}/g, // Hashes of passwords
];
// Each of TOKENS holds such a run. Most lines do not, but for the date and hour of a timestamp.
const LONG_RUNS = /[\w-]{11,}/g;
const DATE_AND_HOUR = /^\d{4}-\d\d-\d\dT\d\d$/;
const MARK = /Q~|\.atlasv1|-us\d|:AA|Webhook\/|hooks[./]|whsec_|\$[256ay]/;

/** Tokens that are known by their shape, wherever they stand. */
export function findTokens(line: string, spans: Span[]): void {
  if (line.match(LONG_RUNS)?.some((run) => !DATE_AND_HOUR.test(run))) addMatches(line, TOKENS, spans);
  if (MARK.test(line)) for (const pattern of SOUGHT_BY_MARK) addMatches(line, pattern, spans);
}
