import { describeHost } from '../support/host-suite.ts';
import { ModelServer } from '../support/scripted-model.ts';
import { Pi } from './pi.ts';

describeHost(Pi, ModelServer.forThisFile());
