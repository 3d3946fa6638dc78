// Embeds the lines of a file with all-MiniLM-L6-v2 in ONNX Runtime Web, and finds the nearest line to each question.
import { textLines } from 'millrace';
import { Tokenizer } from 'millrace/tokenizer';
import * as ort from 'onnxruntime-web';

// The server's copy of https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/
const MODEL = '/model/';
const QUESTIONS = ['How do I bake a cake?', 'Who won the football match?', 'My internet is not working', 'What will the weather be?'];

const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);

/** A unit vector for each row of a batch: the direction of the mean of its tokens' vectors. */
async function embed(session, { ids, attentionMask, typeIds }) {
  // With wasm.proxy, run() takes away its inputs' buffers, so copy what is needed afterwards.
  const mask = attentionMask.data.slice();
  const input = ({ dtype, data, shape }) => new ort.Tensor(dtype, data, shape);
  const outputs = await session.run({ input_ids: input(ids), attention_mask: input(attentionMask), token_type_ids: input(typeIds) });
  const { data, dims: [rows, length, width] } = outputs.last_hidden_state;
  return Array.from({ length: rows }, (_, row) => {
    const sum = new Float32Array(width);
    for (let token = row * length; token < (row + 1) * length; token++) {
      if (mask[token]) for (let at = 0; at < width; at++) sum[at] += data[token * width + at];
    }
    const norm = Math.hypot(...sum);
    return sum.map((value) => value / norm);
  });
}

export default async function main(print) {
  ort.env.wasm.proxy = new URLSearchParams(location.search).has('proxy');
  const [tokenizer, session] = await Promise.all([
    Tokenizer.fromFile(`${MODEL}tokenizer.json`),
    ort.InferenceSession.create(`${MODEL}onnx/model_quantized.onnx`),
  ]);
  const encoding = { maxLength: 256, dtype: 'int64' };

  const batches = textLines('/sentences.txt')
    .map((row) => ({ line: row.line, ...tokenizer.encode(row.line, encoding) }))
    .paddedBatch(4, { padValues: { ids: tokenizer.padId } });

  // Batches come in the file's order, so vectors[n] is that of line n + 1.
  const lines = [], vectors = [];
  for await (const batch of batches) {
    lines.push(...batch.line.data);
    vectors.push(...await embed(session, batch));
  }

  const asked = await embed(session, tokenizer.encodeBatch(QUESTIONS, encoding));
  QUESTIONS.forEach((question, at) => {
    const scores = vectors.map((vector) => dot(vector, asked[at])), best = scores.indexOf(Math.max(...scores));
    print(`${question} → line ${best + 1} (${scores[best].toFixed(3)}): ${lines[best]}`);
  });
  await session.release();
}
