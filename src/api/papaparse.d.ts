/** The part of Papa Parse that Postern uses. Its published types would bring Node's globals into the Workers and the console. */
declare module "papaparse" {
  const Papa: {
    unparse(rows: unknown[][], config: { quotes(cell: unknown): boolean; escapeFormulae: RegExp }): string;
  };
  export default Papa;
}
