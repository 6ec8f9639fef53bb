import { describeHost } from '../support/host-suite.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Codex } from './codex.ts';

describeHost(Codex, ModelServer.forThisFile());
