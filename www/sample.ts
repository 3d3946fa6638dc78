/** The URLs of the built-in files. When webpack builds the page, corpus.cjs writes them and replaces this module. */
declare const sample: Record<'source' | 'target' | 'sourceVocab' | 'targetVocab', string>;
export default sample;
