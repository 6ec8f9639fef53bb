/** A model's whole answer to a wake that needs nothing done. An agent host shows the user nothing for it. */
export const NOTHING_TO_REPORT = 'NOTHING_TO_REPORT';
