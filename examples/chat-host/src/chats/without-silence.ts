import { NOTHING_TO_REPORT } from 'wakeful';

const ALONE = new RegExp(`^[^\\p{L}\\p{N}\\n]*${NOTHING_TO_REPORT}[^\\p{L}\\p{N}\\n]*$`, 'gmu');

/** That word is for Wakeful, and never for a person. A line of it alone goes, and in a sentence it becomes words. */
export function withoutSilence(text: string): string {
  return text.includes(NOTHING_TO_REPORT)
    ? text.replace(ALONE, '').replaceAll(NOTHING_TO_REPORT, 'nothing to report').trim()
    : text;
}
