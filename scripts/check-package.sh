#!/usr/bin/env bash
# Uses Wakeful as a newcomer would, outside the checkout and on the Node that runs npm: from a fresh clone, from
# `npm pack` and from a git URL.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# `npm run` puts the checkout's tools first on PATH, and its settings in the environment.
PATH=$(tr : '\n' <<<"$PATH" | grep -v '/node_modules/\.bin$' | paste -sd: -)
unset npm_config_local_prefix npm_config_prefix npm_config_global_prefix REDIS_URL "${!WAKEFUL_@}"
export WAKEFUL_HOME=$scratch/home XDG_CACHE_HOME=$scratch/cache
export npm_config_loglevel=error npm_config_audit=false npm_config_fund=false

expect_wakes() {
  local output
  output=$("$@" watch 'for i in 1 2 3; do echo step $i; sleep 0.3; done')
  if [[ $output != *'step 1'*'step 2'*'step 3'*'[exited]'* ]]; then
    printf 'Expected three steps and an ending from "%s", and got:\n%s\n' "$*" "$output" >&2
    exit 1
  fi
}

expect_no_node() {
  if [[ -n $(find . -path '*/node_modules/*bin/node') ]]; then
    echo 'Wakeful must not bring a Node of its own.' >&2
    exit 1
  fi
}

expect_installs() {
  cd "$(mktemp -d "$scratch/project-XXXX")"
  echo '{}' >package.json
  npm install "$1"

  expect_no_node
  node "$checkout/scripts/check-links.js" node_modules/wakeful
  expect_wakes node_modules/.bin/wakeful
  node_modules/.bin/wakeful monitors add loop-guard
  node_modules/.bin/wakeful check .claude/monitors/loop-guard.md
  node --input-type=module -e 'import { ConversationClient, HostClient } from "wakeful"'
  node --input-type=module -e 'import { HostedConversation } from "wakeful/host"; import { connect } from "wakeful/ai-sdk"'
  node_modules/.bin/wakeful install pi --project
  node --input-type=module -e 'import extension from "./.pi/extensions/wakeful/index.js"'
  node -e 'require("wakeful/config.schema.json")'
}

# A repository of the files as they are now, committed or not.
mkdir "$scratch/repo"
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
  tar -C "$checkout" --null --ignore-failed-read -T - -cf - | tar -C "$scratch/repo" -xf -
git -C "$scratch/repo" init -q
git -C "$scratch/repo" add -A
git -C "$scratch/repo" -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false commit -qm check

echo "On Node $(node --version): a fresh clone"
git clone -q "$scratch/repo" "$scratch/clone"
cd "$scratch/clone"
expect_wakes npm start --
expect_no_node

echo 'The chat host, with no model'
said=$(env -u OPENAI_BASE_URL -u OPENAI_API_KEY -u ANTHROPIC_API_KEY -u GOOGLE_GENERATIVE_AI_API_KEY \
  npm start --prefix examples/chat-host 2>&1 || true)
if [[ $said != *'chat-host: It needs a model.'* ]]; then
  printf 'Expected the chat host to ask for a model, and got:\n%s\n' "$said" >&2
  exit 1
fi

echo 'From npm pack'
tarball=$scratch/$(npm pack --pack-destination "$scratch" | tail -n 1)
expect_installs "$tarball"

echo 'From a git URL'
expect_installs "git+file://$scratch/repo"

echo 'From a git URL, globally'
npm install --global --install-links --prefix "$scratch/global" "git+file://$scratch/repo"
expect_wakes "$scratch/global/bin/wakeful"

echo 'The package works.'
