import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "fuzz", "runs"] },
  js.configs.recommended,
  { files: ["src/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
