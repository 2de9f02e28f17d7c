// The host of `wasm.rs`. Usage: node wasm.mjs PROGRAM.wasm FIRST_SLOT [events]
import { readFileSync } from "node:fs";

const [path, firstSlot, ...flags] = process.argv.slice(2);
const program = new WebAssembly.Module(readFileSync(path));
let runs = 0;
// A case that crashes prints no line.
let lines = "";

for (let hasPanicked = true; hasPanicked; ) {
  hasPanicked = false;
  const host = {
    first_slot: () => Number(firstSlot),
    in_words: () => flags.includes("events"),
    runs_so_far: () => runs,
    end_run(line, length, panicked, endsCase) {
      lines += Buffer.from(exports.memory.buffer, line >>> 0, length).toString();
      runs += 1;
      hasPanicked = Boolean(panicked);
      if (endsCase) {
        process.stdout.write(lines);
        lines = "";
      }
    },
  };
  const { exports } = new WebAssembly.Instance(program, { host });
  try {
    exports.main();
  } catch (error) {
    if (hasPanicked) continue;
    console.error(`SUMMARY: ${error.stack.split("\n", 2).join("")}`);
    process.exit(1);
  }
}
