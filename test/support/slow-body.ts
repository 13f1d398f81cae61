/** A JSON request body of which only the first byte is sent until `finish` is called. */
export function slowJson(value) {
  const bytes = new TextEncoder().encode(JSON.stringify(value));
  const rest = Promise.withResolvers();
  async function* chunks() {
    yield bytes.subarray(0, 1);
    await rest.promise;
    yield bytes.subarray(1);
  }
  return { body: ReadableStream.from(chunks()), length: bytes.length, finish: rest.resolve };
}
