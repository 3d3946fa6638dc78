// Times `transform` on one sentence (split, markers, lookup) in Chromium, and prints JSON in microseconds a call.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { launchChromium, settle, startServer, withPage } from './browser.mjs';
import { ensureData } from './data.mjs';

/** Runs in the page. Each call takes another sentence of the `pairs` workload. */
async function measure({ sentenceCount, rounds }) {
  const { LookupTable, transform } = await import('/millrace/index.js');
  const { readLines, readVocab } = await import('/peers/lib/util.mjs');
  const sentences = (await readLines('/data/train.en')).slice(0, sentenceCount), vocab = await readVocab('/data/vocab.en');
  const table = await LookupTable.fromFile('/data/vocab.en', { defaultValue: 0 });
  const encode = transform((row) => ({ ids: row.text.split().prepend('<s>').append('</s>').lookup(table) }));

  function time(texts) {
    const start = performance.now();
    const results = texts.map((text) => encode({ text }).ids.data);
    const us = ((performance.now() - start) * 1e3) / texts.length;
    texts.forEach((text, i) => {
      const expected = ['<s>', ...text.split(' '), '</s>'].map((word) => vocab.get(word) ?? 0);
      if (String(results[i]) !== String(expected)) throw new Error(`"${text}" gave ${results[i]}, expected ${expected}`);
    });
    return Number(us.toPrecision(3));
  }
  const firstCallUs = time(sentences.slice(0, 1)), next100Us = time(sentences.slice(1, 101));
  const roundsUs = Array.from({ length: rounds }, () => time(sentences));
  return {
    wordsPerSentence: Math.round(sentences.join(' ').split(' ').length / sentences.length),
    firstCallUs,
    next100Us,
    medianUs: roundsUs.toSorted((a, b) => a - b)[rounds >> 1],
    roundsUs,
  };
}

const here = path.dirname(fileURLToPath(import.meta.url));
const mounts = { '/peers/': here, '/millrace/': path.join(here, '../dist'), '/data/': path.join(ensureData('pairs'), 'tenth') };
const server = await startServer({ mounts });
const browser = await launchChromium();
try {
  const result = await withPage(browser, server.origin, async (page) => {
    await settle(browser);
    return page.evaluate(measure, { sentenceCount: 10_000, rounds: 9 });
  });
  console.log(JSON.stringify({ chromium: browser.version(), ...result }, null, 2));
} finally {
  await browser.close();
  server.close();
}
