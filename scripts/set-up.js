// Makes a checkout ready to run: installs the dependencies and builds, each only when it is out of date.
// Given a folder with a package of its own, it installs that one's dependencies too.
// It runs before anything is installed, so it uses Node's own modules alone.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const INSTALLED = 'node_modules/.wakeful-installed';
const BUILT = 'node_modules/.wakeful-built';
const BIN = 'dist/apps/cli/main.js';

function fail(message) {
  console.error(`wakeful: ${message}`);
  process.exit(1);
}

function run(command, args) {
  // Everything goes to stderr, so that `npm start --silent -- status --json` prints JSON alone.
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`"${[command, ...args].join(' ')}" failed. Its output above has the cause.`);
}

function digest(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(file).update(readFileSync(file));
  return hash.digest('hex');
}

function isCurrent(stamp, expected) {
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === expected;
}

function install() {
  const expected = digest(['package-lock.json']);
  if (isCurrent(INSTALLED, expected)) return;

  // As `prepare` this runs at the end of npm's own install, except that a global one leaves out dev dependencies.
  const justInstalled = process.env.npm_lifecycle_event === 'prepare' && existsSync('node_modules/.bin/tsc');
  if (!justInstalled) {
    console.error('Installing dependencies (once)…');
    run('npm', ['ci', '--include=dev', '--global=false', '--location=project', '--prefix=.', '--loglevel=error']);
  }
  writeFileSync(INSTALLED, expected);
}

function installIn(folder) {
  const expected = digest([`${folder}/package-lock.json`]);
  if (isCurrent(`${folder}/${INSTALLED}`, expected)) return;

  console.error(`Installing the dependencies of ${folder} (once)…`);
  run('npm', ['ci', '--include=dev', '--ignore-scripts', `--prefix=${folder}`, '--loglevel=error']);
  writeFileSync(`${folder}/${INSTALLED}`, expected);
}

function build() {
  const sources = ['apps', 'libs']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /(?<!\.test)\.(ts|lua|html|css|svg|json)$/.test(file))
    .sort();
  const expected = digest(['package-lock.json', 'tsconfig.json', 'scripts/bundle.js', ...sources]);
  if (existsSync(BIN) && isCurrent(BUILT, expected)) return;

  rmSync(BUILT, { force: true });
  rmSync('dist', { recursive: true, force: true });
  run('node_modules/.bin/tsc', []);
  run('node_modules/.bin/tsc', ['--project', 'apps/console']);
  run(process.execPath, ['scripts/bundle.js']);
  for (const file of sources.filter((name) => !/\.(ts|json)$/.test(name))) cpSync(file, `dist/${file}`);
  chmodSync(BIN, 0o755);
  writeFileSync(BUILT, expected);
}

if (process.platform === 'win32') fail('Wakeful runs on Linux and macOS. On Windows, run it inside WSL.');

// For a global install from git, npm links the package to its temporary clone and then deletes the clone.
const { _PACOTE_NO_PREPARE_: inGitClone, npm_config_global, npm_config_install_links } = process.env;
if (inGitClone && npm_config_global === 'true' && npm_config_install_links !== 'true') {
  fail('To install globally from a git URL, add --install-links to the npm command.');
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
install();
build();
for (const folder of process.argv.slice(2)) installIn(folder);
