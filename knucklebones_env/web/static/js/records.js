// Games as files: one line of JSON, as `knucklebones gif` and the other commands read it.

import { html } from "./dom.js";

export function saveRecord(record) {
  const url = URL.createObjectURL(new Blob([`${record}\n`], { type: "application/jsonl" }));
  html("a", { href: url, download: "knucklebones.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The first game of `file`, and whether more follow. A data set may be far too large to read whole. */
export async function readRecord(file, limit) {
  const bytes = new Uint8Array(await file.slice(0, limit).arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
  const [record = "", ...rest] = new TextDecoder(encoding).decode(bytes).trim().split(/[\r\n]+/);
  if (file.size > limit && !rest.length) {
    throw new Error(`Its first line is over the limit of ${limit / 1024} KiB. Is it a game record?`);
  }
  return { record, more: rest.length > 0 };
}
