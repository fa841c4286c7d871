import * as fc from "fast-check";

/** Returns fast-check's parameters for `count` runs. To run more: FUZZ_SEED=… FUZZ_TIMES=100 npx vitest run PATH */
export const getRunParameters = (count) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: count * Number(process.env.FUZZ_TIMES ?? 1),
});

/** Creates an arbitrary for text of up to `maxLength` parts, 80% of them from `pieces` and the rest random. */
export const createTextArbitrary = (pieces, maxLength = 25) =>
  fc
    .array(
      fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: "grapheme", maxLength: 4 })),
      { maxLength },
    )
    .map((parts) => parts.join(""));

/** Returns a seeded sample of `count` × FUZZ_TIMES of `items` (at most all), in their original order. */
export async function sampleItems(items, count) {
  const { seed, numRuns } = getRunParameters(count);
  const length = Math.min(numRuns, items.length);
  return (await fc.sample(fc.subarray(items, { minLength: length, maxLength: length }), { seed, numRuns: 1 }))[0];
}

/** Returns `count` × FUZZ_TIMES seeded integers, uniformly distributed in [0, `bound`). */
export function sampleIntegers(bound, count) {
  return fc.sample(fc.noBias(fc.nat(bound - 1)), getRunParameters(count));
}
