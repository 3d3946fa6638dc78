// What scripts/build.mjs inlines.

declare module 'inline:wasm' {
  const hex: string;
  export default hex;
}

declare module 'inline:worker' {
  const source: string;
  export default source;
}

/** An add-on's module. */
declare module 'inline:addon' {
  const hex: string;
  export default hex;
}
