// What our PriorityQueue must do with a script, worked out on plain arrays.

const rowsOf = (batch) => Array.from({ length: batch[0].shape[0] }, (_, row) => batch.map(({ dtype, shape: [size, ...shape], values }) =>
  ({ dtype, shape, values: values.slice(row * values.length / size, (row + 1) * values.length / size) })));

/** A step that TensorFlow refuses as invalid is invalid for us too; `recorded` says which. */
export function playPriorityScript([{ capacity, dtypes, shapes }, ...steps], recorded) {
  const limit = capacity < 0 ? Infinity : capacity, rows = [], enqueues = [], dequeues = [];
  let closed = false, arrivals = 0, ended;
  const stack = (taken) => ['int64', ...dtypes].map((dtype, i) =>
    ({ dtype, shape: [taken.length, ...[[], ...shapes][i]], values: taken.flatMap((row) => row[i].values) }));
  const end = (line, outcome) => ended.push({ step: line.shift().step, ...outcome });

  function enqueue([call] = enqueues) {
    if (!call || (!closed && call.rows && rows.length >= limit)) return false;
    if (closed) return end(enqueues, { error: 'CANCELLED' });
    if (call.rows) rows.push(Object.assign(call.rows.shift(), { arrival: arrivals++ }));
    else closed = true;
    return call.rows?.length > 0 || end(enqueues, { value: null });
  }

  function dequeue([call] = dequeues) {
    if (!call) return false;
    const left = rows.length + call.held.length, wanted = closed && call.do === 'dequeue_up_to' ? Math.max(1, Math.min(call.n, left)) : call.n;
    if (call.held.length === wanted) return end(dequeues, { value: call.do === 'dequeue' ? [...call.held[0]] : stack(call.held) });
    if (closed && left < wanted) return rows.push(...call.held) + end(dequeues, { error: 'OUT_OF_RANGE' });
    if (left < wanted && rows.length < limit) return false;
    rows.sort((a, b) => Number(BigInt(a[0].values[0]) - BigInt(b[0].values[0])) || a.arrival - b.arrival);
    return call.held.push(rows.shift());
  }

  function start(call) {
    const many = call.do === 'enqueue_many' && rowsOf(call.value);
    if (recorded[call.step].error === 'INVALID_ARGUMENT') return { error: 'INVALID_ARGUMENT' };
    if (call.do === 'size' || call.do === 'is_closed') return { value: call.do === 'size' ? rows.length : closed };
    if (call.n === 0) return { value: stack([]) };
    closed ||= Boolean(call.cancel_pending_enqueues);
    if (call.cancel_pending_enqueues || many.length === 0) return { value: null };
    if (call.do.startsWith('dequeue')) dequeues.push({ n: 1, held: [], ...call });
    else enqueues.push({ ...call, rows: many || (call.value && [[...call.value]]) });
    return undefined;
  }

  return [{ value: null }, ...steps.map((call, index) => {
    ended = [];
    const atOnce = start({ ...call, step: index + 1 });
    for (let moved = true; moved;) {
      while (enqueue());
      for (moved = false; dequeue();) moved = true;
    }
    const { step: _, ...own } = atOnce ?? ended.find(({ step }) => step === index + 1) ?? { blocks: true };
    const resolves = ended.filter(({ step }) => step !== index + 1).sort((a, b) => a.step - b.step);
    return { ...own, ...resolves.length > 0 && { resolves } };
  })];
}
