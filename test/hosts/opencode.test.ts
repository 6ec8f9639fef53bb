import { describeHost } from '../support/host-suite.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Opencode } from './opencode.ts';

describeHost(Opencode, ModelServer.forThisFile());
