/** Watches how well the page keeps up. */

export interface Frames {
  /** Frames a second, over the last second. */
  rate(): number;
  /** Stops watching, and gives the longest time for which the page could not draw. */
  stop(): number;
}

export function watchFrames(onFrame?: (nowMs: number) => void): Frames {
  const recent = [performance.now()];
  let lastMs = performance.now(), longestMs = 0;
  let request = requestAnimationFrame(function frame() {
    const nowMs = performance.now();
    longestMs = Math.max(longestMs, nowMs - lastMs);
    recent.push(lastMs = nowMs);
    while (recent.length > 2 && (recent[0] ?? 0) < nowMs - 1000) recent.shift();
    onFrame?.(nowMs);
    request = requestAnimationFrame(frame);
  });
  return {
    rate: () => 1000 * (recent.length - 1) / (lastMs - (recent[0] ?? 0) || 1),
    stop() {
      cancelAnimationFrame(request);
      return Math.max(longestMs, performance.now() - lastMs);
    },
  };
}
