import js from "@eslint/js";
import globals from "globals";

// Paths are from the root of the repository, where `npm run lint` starts ESLint.
export default [
  { ignores: ["tests/fixtures/**"] },
  js.configs.recommended,
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["tests/**", "benches/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
