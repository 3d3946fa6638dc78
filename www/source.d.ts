/** The text of a file, by a rule in webpack.config.js. */
declare module '*?source' {
  const text: string;
  export default text;
}
