// What scripts/build.mjs inlines.

declare module 'inline:wasm' {
  const base64: string;
  export default base64;
}

declare module 'inline:worker' {
  const source: string;
  export default source;
}

/** An add-on's module, gzipped. */
declare module 'inline:addon' {
  const base64: string;
  export default base64;
}
