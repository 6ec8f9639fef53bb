import { describeHost } from '../support/host-suite.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { ClaudeCode } from './claude-code.ts';

describeHost(ClaudeCode, ModelServer.forThisFile());
