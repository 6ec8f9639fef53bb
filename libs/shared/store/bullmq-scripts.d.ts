// BullMQ ships this module without its types.
declare module 'bullmq/dist/cjs/scripts/index.js' {
  interface Script {
    name: string;
    content: string;
  }

  export const addStandardJob: Script;
  export const moveToActive: Script;
  export const moveToFinished: Script;
  export const obliterate: Script;
}
