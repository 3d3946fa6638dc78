// Downloads files of Hugging Face models, once, to a cache outside the repository.
import fs from 'node:fs/promises';
import path from 'node:path';
import { CACHE } from '../scripts/shell.mjs';

/** The bytes of a file of a model such as `openai-community/gpt2`. */
export async function hubFile(model, name) {
  const file = path.join(CACHE, 'models', model, name), url = `https://huggingface.co/${model}/resolve/main/${name}`;
  const cached = await fs.readFile(file).catch(() => undefined);
  if (cached) return cached;
  const response = await fetch(url, { signal: AbortSignal.timeout(300_000) })
    .catch((cause) => Promise.reject(new Error(`${url} cannot be reached`, { cause })));
  if (!response.ok) throw new Error(`${url} gave HTTP ${response.status}`);
  const bytes = Buffer.from(await response.arrayBuffer()), partial = `${file}.${crypto.randomUUID()}`;
  await fs.mkdir(path.dirname(file), { recursive: true });
  await fs.writeFile(partial, bytes);
  await fs.rename(partial, file);
  return bytes;
}
