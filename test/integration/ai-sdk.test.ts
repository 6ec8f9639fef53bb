import { resolve } from 'node:path';
import { AgentHost } from '../support/agent-host.ts';
import { describeHost } from '../support/host-suite.ts';
import { NODE } from '../support/place.ts';
import { calling, ModelServer } from '../support/scripted-model.ts';

class AiSdk extends AgentHost {
  start({ env } = {}) {
    return this.launch([NODE, resolve('test/support/ai-sdk-program.js'), `${this.model.url}/v1`, this.model.id], env);
  }

  say(text) {
    this.send(text);
  }

  delegate(task) {
    return calling(['delegate', { task }]);
  }

  get turns() {
    return this.lines.filter(({ turn }) => turn).length;
  }

  get shown() {
    return this.process.stdout;
  }
}

describeHost(AiSdk, ModelServer.forThisFile());
