// Prints for each export the greatest depth that a fresh instance reaches without a trap.
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
for (const { name } of WebAssembly.Module.exports(module).filter((it) => it.name.startsWith("run_"))) {
  let [works, traps] = [0, 1 << 18];
  while (traps - works > 1) {
    const levels = (works + traps) >> 1;
    try {
      new WebAssembly.Instance(module).exports[name](levels);
      works = levels;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      traps = levels;
    }
  }
  console.log(name, works);
}
