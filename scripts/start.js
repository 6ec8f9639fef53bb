// `npm start` is `wakeful up`, and `npm start -- <command>` is `wakeful <command>`, from the folder npm was run in.

// What npm sets for every script would point a watch's command at this package, and at its tools.
const NPM_FOLDERS = /^(?:[^:]*\/node_modules\/\.bin:)+(?:[^:]*\/node-gyp-bin:)/;
const NPM_VARIABLES = /^(?:COLOR|INIT_CWD|NODE|npm_(?!config_).*)$/;
const NPM_SETTINGS = [
  ...['allow_scripts', 'cache', 'global_prefix', 'globalconfig', 'init_module', 'local_prefix', 'loglevel'],
  ...['node_gyp', 'noproxy', 'npm_version', 'prefix', 'user_agent', 'userconfig'],
].map((name) => `npm_config_${name}`);

const { env } = process;
if (env.INIT_CWD) {
  process.chdir(env.INIT_CWD);
  env.PWD = env.INIT_CWD;
  env.PATH = (env.PATH ?? '').replace(NPM_FOLDERS, '');
  for (const name of Object.keys(env)) {
    if (NPM_VARIABLES.test(name) || NPM_SETTINGS.includes(name)) delete env[name];
  }
}

const [first] = process.argv.slice(2);
if (first === undefined || /^--(?!help|version)/.test(first)) process.argv.splice(2, 0, 'up');

await import('../dist/apps/cli/main.js');
