import { LookupTable, type Source, textLines, zip } from 'millrace';

export async function pairs(files: Record<'source' | 'target' | 'sourceVocab' | 'targetVocab', Source>) {
  const [from, to] = await Promise.all([
    LookupTable.fromFile(files.sourceVocab, { defaultValue: 0 }),
    LookupTable.fromFile(files.targetVocab, { defaultValue: 0 }),
  ]);
  return zip(textLines(files.source, { field: 'source' }), textLines(files.target, { field: 'target' }))
    .map((row) => {
      const src = row.source.split().prepend('<s>').append('</s>').lookup(from);
      const tgt = row.target.split().prepend('<s>').append('</s>').lookup(to);
      return { src, srcLen: src.size(), tgt, tgtLen: tgt.size() };
    })
    .shuffle(10_000, { seed: 1 })
    .paddedBatch(128, { padValues: { src: from.id('</s>'), tgt: to.id('</s>') } })
    .prefetch(4);
}
