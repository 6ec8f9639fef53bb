import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, inject, onTestFinished, vi } from 'vitest';

export const MAIN = resolve('dist/apps/cli/main.js');
// The Node that runs npm is the one that users have. The tests themselves need a newer one.
export const NODE = process.env.npm_node_execpath ?? process.execPath;

/** A folder, a home and an environment that belong to one test, and the `wakeful` commands that it runs there. */
export class Place {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'wakeful-test-')));
  home = join(this.folder, 'home');
  work = join(this.folder, 'work');
  env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    WAKEFUL_HOME: this.home,
    XDG_CACHE_HOME: inject('redis').cache,
  };
  #cleanUps = [];

  constructor() {
    mkdirSync(this.work);
  }

  static forThisTest() {
    const place = new Place();
    onTestFinished(() => place.close());
    return place;
  }

  defer(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  /** Writes a file in the work folder, where commands run. */
  write(name, content = '') {
    mkdirSync(dirname(join(this.work, name)), { recursive: true });
    writeFileSync(join(this.work, name), content);
    return join(this.work, name);
  }

  /** Empty where there is no such file. */
  read(name) {
    return existsSync(join(this.work, name)) ? readFileSync(join(this.work, name), 'utf8') : '';
  }

  /** Starts `wakeful` in a process group of its own, as a shell would. */
  spawn(args, env) {
    return this.launch([NODE, MAIN, ...args], env);
  }

  /** The same for any program. */
  launch([program, ...args], env = {}) {
    const child = spawn(program, args, { cwd: this.work, env: { ...this.env, ...env }, detached: true });
    const running = { child, pid: child.pid, stdout: '', stderr: '', hasExited: false };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        running[name] += text;
      });
    }

    running.exited = once(child, 'close').then(([code]) => {
      running.hasExited = true;
      return { code, stdout: running.stdout, stderr: running.stderr };
    });
    running.signal = (signal) => {
      child.kill(signal);
      return running.exited;
    };
    this.defer(() => child.kill('SIGCONT') && running.signal('SIGTERM'));
    return running;
  }

  run(args, env) {
    return this.spawn(args, env).exited;
  }

  async json(args, env) {
    const { code, stdout, stderr } = await this.run([...args, '--json'], env);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  /** Starts `up` or `run`, and waits for the line in which it says where it is. */
  async serve(args, env) {
    const running = this.spawn([...args, '--json'], env);
    await vi.waitUntil(() => running.stdout.includes('\n') || running.hasExited, { timeout: 45_000, interval: 20 });
    expect(running.hasExited, running.stderr).toBe(false);
    return Object.assign(running, { url: JSON.parse(running.stdout).url });
  }

  async close() {
    for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A failure of the command line: non-zero, with one line that says why. */
export function expectOneLine({ code, stderr }, pattern) {
  expect(stderr).toMatch(/^wakeful: [^\n]+\n$/);
  expect(stderr).toMatch(pattern);
  expect(code).toBe(1);
}
