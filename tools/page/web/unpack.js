// Reads what pack.c wrote.

export class Unpacker {
  /** @param {Uint8Array} data */
  constructor(data) {
    this.data = data;
    this.view = new DataView(data.buffer);
    this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    this.at = 0;
  }

  /** @param {string} text lines of base64, each a zlib stream */
  static async open(text) {
    const pieces = text
      .trim()
      .split(/\s+/)
      .map((line) => {
        const characters = atob(line);
        const bytes = new Uint8Array(characters.length);
        for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
        const inflater = new DecompressionStream("deflate");
        return new Response(new Response(bytes).body?.pipeThrough(inflater)).arrayBuffer();
      });
    const buffers = await Promise.all(pieces);
    const data = new Uint8Array(buffers.reduce((sum, buffer) => sum + buffer.byteLength, 0));
    let at = 0;
    for (const buffer of buffers) {
      data.set(new Uint8Array(buffer), at);
      at += buffer.byteLength;
    }
    return new Unpacker(data);
  }

  integer() {
    const first = this.data[this.at++];
    if (first === undefined) throw new Error("its data is cut off");
    let size = (first & 127) >> 1;
    for (let byte = first, weight = 64; byte >= 128; weight *= 128) {
      byte = this.data[this.at++];
      size += (byte & 127) * weight;
    }
    return first & 1 ? -size - 1 : size;
  }

  flag() {
    return this.integer() !== 0;
  }

  real() {
    this.at += 8;
    return this.view.getFloat64(this.at - 8, true);
  }

  bytes() {
    const count = this.integer();
    return this.data.subarray(this.at, (this.at += count));
  }

  text() {
    return this.decoder.decode(this.bytes());
  }

  /**
   * @template Item
   * @param {(index: number) => Item} read
   */
  list(read) {
    const items = [];
    for (let left = this.integer(); left > 0; left--) items.push(read(items.length));
    return items;
  }
}
