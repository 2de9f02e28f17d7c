// Usage: node run.mjs MODULE.wasm debug|release
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [path, profile] = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(path));
const MILLION = 1_000_000;

// A trap leaves an instance broken, so each call has its own.
const call = (name, depth) => new WebAssembly.Instance(module).exports[name](depth);

function survives(name, depth) {
  try {
    assert.equal(call(name, depth), depth);
    return true;
  } catch (error) {
    if (error instanceof RangeError || error instanceof WebAssembly.RuntimeError) return false;
    throw error;
  }
}

function reach(name) {
  let [low, high] = [0, MILLION];
  assert(!survives(name, high), `${name} should overflow, or the other runs prove nothing`);
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    [low, high] = survives(name, middle) ? [middle, high] : [low, middle];
  }
  return low;
}

const depths = {
  with_cps: MILLION,
  with_cps_unit: MILLION,
  with_cps_group: MILLION,
  with_cps_limit: MILLION,
  with_tailrec: MILLION,
  with_tail: MILLION,
  with_jumps: MILLION,
  nested_xml: 50_000,
};
for (const [name, depth] of Object.entries(depths)) {
  assert.equal(call(name, depth), depth, name);
  console.log(`${profile}: ${name} reaches ${depth}`);
}

const [plain, deep] = [reach("plain"), reach("with_deep")];
console.log(`${profile}: plain overflows past ${plain}, and with_deep past ${deep}`);
if (profile === "release") assert(deep >= 0.9 * plain, "#[deep] should cost no depth");
