// `npm start` is `wakeful up`, and `npm start -- <command>` is `wakeful <command>`, from the folder npm was run in.
const [first] = process.argv.slice(2);
if (first === undefined || /^--(?!help|version)/.test(first)) process.argv.splice(2, 0, 'up');

process.chdir(process.env.INIT_CWD ?? '.');
await import('../dist/apps/cli/main.js');
