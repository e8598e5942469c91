// `./dev lint` puts the packages of packages.txt on NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 120],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-shadow": "error",
      "no-unused-vars": ["error", {ignoreRestSiblings: true}],
      "no-var": "error",
      "prefer-const": "error",
      "semi": "error",
      // Pages show what agents wrote, which must stay text.
      "no-restricted-properties": ["error",
                                   ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(property => ({property}))],
    },
  },
  {files: ["gateway/**/*.js"], languageOptions: {globals: globals.browser}},
  {files: ["tests/**/*.js", "tools/**/*.js"], languageOptions: {sourceType: "commonjs", globals: globals.node}},
];
