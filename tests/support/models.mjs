// Files of published models, for tests.
import { hubFile } from '../../examples/hub.mjs';

/** The bytes of each file. If they cannot be downloaded, it gives nothing and skips the test, except under CI, where that is a failure. */
export async function modelFiles(test, model, names) {
  try {
    return await Promise.all(names.map((name) => hubFile(model, name)));
  } catch (error) {
    if (process.env.CI) throw error;
    return void test.skip(error.message);
  }
}
